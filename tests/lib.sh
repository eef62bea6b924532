# SPDX-License-Identifier: GPL-2.0
# TAP for the tests that run on the host.
# shellcheck shell=bash
. "$(dirname "${BASH_SOURCE[0]}")/../scripts/lib.sh"

scratch=$(mktemp -d)
trap 'jobs -p | xargs -r kill; rm -rf "$scratch"' EXIT
number=0
export GIT_{AUTHOR,COMMITTER}_NAME=Test GIT_{AUTHOR,COMMITTER}_EMAIL=test@example.org

result() {
	last_status=$1
	if (($1)); then
		echo "not ok $((++number)) $2"
		sed 's/^/# /' "$scratch/output"
	else
		echo "ok $((++number)) $2"
	fi
}

# check TITLE COMMAND...
check() {
	local status=0
	"${@:2}" >"$scratch/output" 2>&1 || status=1
	result $status "$1"
}

# must TITLE COMMAND...: a check without which the later ones would only fail too
must() {
	check "$@"
	((last_status == 0)) || exit
}

# refuses TITLE MESSAGE COMMAND...: it fails, and says why.
refuses() {
	local status=1
	if ! "${@:3}" >"$scratch/output" 2>&1 && grep -Eq "$2" "$scratch/output"; then
		status=0
	fi
	result $status "$1"
}
