#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What check-series remembers must never turn a failure into a pass.
. "$(dirname "$0")/../lib.sh"

# run 'INPUTS COMMAND'...: a check of those steps, in a shell that stops at errors as ours do
run() {
	: >"$scratch/ran"
	bash -euo pipefail -s "$SCRIPTS" "$scratch" "$@" <<-'END' | tee "$scratch/said"
		. "$1/check/attempt.sh"
		ran_file=$2/ran
		good() { echo good >>"$ran_file"; }
		fails_midway() { echo bad >>"$ran_file"; false; true; }
		begin_attempts "$2/stamps"
		for step in "${@:3}"; do attempt "$step" $step; done
		end_attempts
	END
}

ran() { [[ $(paste -sd' ' "$scratch/ran") == "$1" ]] && tail -n 1 "$scratch/said" | grep "^$2"; }

goes_on() {
	! run 'a fails_midway' 'a good' && ran 'bad good' '1 passed, 1 failed, 0 had' &&
		grep -x 'FAIL a fails_midway' "$scratch/said"
}
repeats_the_failure() { ! run 'a fails_midway' 'a good' && ran bad '0 passed, 1 failed, 1 had'; }
repeats_on_a_change() { run 'a good' 'b good' && ran good '1 passed, 0 failed, 1 had'; }

echo 1..3
check "a step fails at its first error, and the next one runs" goes_on
check "only the step that failed runs again" repeats_the_failure
check "a step runs again when its inputs change" repeats_on_a_change
