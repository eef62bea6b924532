#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Everything that "make test" runs. Ends with "N passed, N failed".
. "$(dirname "$0")/lib.sh"

cd "$ROOT"
passed=0 failed=0

# step TITLE COMMAND...: one test, judged by its exit status.
step() {
	if "${@:2}"; then
		echo "ok   $1"
		((++passed))
	else
		echo "FAIL $1"
		((++failed))
	fi
}

# tap TITLE COMMAND...: a command that prints the frames of run-tests.
tap() {
	local good bad
	say "$1"
	step "$1: clean exit" judge "${@:2}"
	read -r good bad <"$BUILD/totals"
	passed=$((passed + good)) failed=$((failed + bad))
}
judge() {
	"$@" | tee -a "$BUILD/test.log" | awk -v totals="$BUILD/totals" -f "$SCRIPTS/tap.awk"
}

in_guest() { TIMEOUT=${TIMEOUT:-30} "$SCRIPTS/vm.sh" debug "$1"; }

lint_shell() {
	grep -rlE '^#!/bin/(ba)?sh|^# shellcheck shell' .ci scripts tools Documentation |
		xargs shellcheck -x -P SCRIPTDIR -P scripts -e SC1091
}

lint_python() {
	local sources
	mapfile -t sources < <(find scripts tools -name '*.py' ! -path '*/tests/*' ! -path '*/selftests/*')
	flake8 scripts tools && mypy --strict --cache-dir "$BUILD/mypy" "${sources[@]}"
}

# The C that stays in this repository
lint_local_c() {
	find scripts -name '*.[ch]' -print0 | xargs -0 "$WORK_TREE/scripts/checkpatch.pl" \
		--root="$WORK_TREE" --strict --quiet --show-types --file
}

: >"$BUILD/test.log"
say "Linting"
step shellcheck lint_shell
step "flake8 and mypy" lint_python
step "checkpatch --strict, the series" "$SCRIPTS/lint-kernel.sh" checkpatch
step "checkpatch --strict, scripts/" lint_local_c
step "W=1 and sparse" "$SCRIPTS/lint-kernel.sh" compile

"$SCRIPTS/build.sh" debug
tap "The scripts" "$SCRIPTS/guest/bin/run-tests" scripts/tests/{tap_judge,workflow,guest_failures}.sh

selftests=$(find tools/testing/selftests/rdma -name '*_test.*' ! -name 'rdma_test.*' -printf './%f\n' |
	sed -nE 's/\.c$//p; /\.sh$/p' | sort | xargs)
# shellcheck disable=SC2016
tap "KUnit" in_guest 'kunit --list | sed "s/^/kunit /" | xargs -d "\n" run-tests'
tap "Selftests and the demo" in_guest \
	"run-tests 'demo --check' $selftests /mnt/payload/outside/check.sh"

echo "$passed passed, $failed failed"
((failed == 0))
