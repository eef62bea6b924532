# SPDX-License-Identifier: GPL-2.0
# For a check of many long steps: go on after a failure, and repeat no step that passed.
# shellcheck shell=bash

# begin_attempts DIRECTORY: it keeps a stamp for each step that passed.
begin_attempts() {
	stamps=$1 failures=() ran=0 spared=0
	mkdir -p "$stamps"
}

# attempt TITLE INPUTS COMMAND...: INPUTS is a text that changes whenever the result can.
attempt() {
	local stamp status
	stamp=$stamps/$(printf '%s\0' "${@:2}" | sha256sum | cut -c1-64)
	if [[ -e $stamp ]]; then
		((++spared))
		return
	fi
	((++ran))
	# Not in a condition, where bash would ignore the errors within the command.
	set +e
	(
		set -e
		"${@:3}"
	)
	status=$?
	set -e
	if ((status)); then
		failures+=("$1")
		echo "FAIL $1"
	else
		touch "$stamp"
	fi
}

end_attempts() {
	((${#failures[@]} == 0)) || printf 'FAIL %s\n' "${failures[@]}"
	echo "$((ran - ${#failures[@]})) passed, ${#failures[@]} failed, $spared had passed before with the same inputs"
	((${#failures[@]} == 0))
}
