# SPDX-License-Identifier: GPL-2.0
# Count the tests that pass and fail, and end with "N passed, N failed".
# shellcheck shell=bash

# begin_results NAME: the full output goes to $results.
begin_results() {
	results=$BUILD/$1
	rm -rf "$results"
	mkdir "$results"
}

# step TITLE COMMAND...: one test, judged by its exit status.
step() {
	local began=$SECONDS
	if "${@:2}"; then
		echo "ok   $1: $((SECONDS - began)) s"
		echo "1 0" >>"$results/steps.totals"
	else
		echo "FAIL $1"
		echo "0 1" >>"$results/steps.totals"
	fi
}

# mawk would otherwise sit on its input, and show no progress.
awk=(awk)
[[ $(awk -W version 2>&1 </dev/null) != mawk* ]] || awk+=(-W interactive)

# judge NAME COMMAND...: a command that prints the frames of run-tests.
judge() {
	local out=$results/$1
	if "${@:2}" | tee "$out.log" |
		"${awk[@]}" -v totals="$out.totals" -v exceptions="$TEST_EXCEPTIONS" \
			-f "$SCRIPTS/check/exceptions.awk" -f "$SCRIPTS/check/tap.awk"; then
		echo "1 0" >>"$out.totals"
	else
		echo "FAIL $1: the run itself"
		echo "0 1" >>"$out.totals"
	fi
}

end_results() {
	awk '{ passed += $1; failed += $2 }
		END { print passed " passed, " failed " failed"; exit failed > 0 }' "$results"/*.totals
}
