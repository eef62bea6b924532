#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Everything that "make test" runs. Ends with "N passed, N failed".
. "$(dirname "$0")/lib.sh"
. "$SCRIPTS/judge.sh"

cd "$ROOT"
begin_results test

in_guest() { TIMEOUT=${TIMEOUT:-40} "$SCRIPTS/vm.sh" debug "$1"; }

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
	find scripts -name '*.[ch]' -print0 | PATH=/usr/bin:$PATH xargs -0 "$WORK_TREE/scripts/checkpatch.pl" \
		--root="$WORK_TREE" --strict --quiet --show-types --file
}

say "Linting"
step shellcheck lint_shell
step "flake8 and mypy" lint_python
step "checkpatch --strict, the series" "$SCRIPTS/lint-kernel.sh" checkpatch
step "checkpatch --strict, scripts/" lint_local_c
step "W=1 and sparse" "$SCRIPTS/lint-kernel.sh" compile

"$SCRIPTS/build.sh" debug
mapfile -t selftests < <(find tools/testing/selftests/rdma -name '*_test.*' ! -name 'rdma_test.*' \
	-printf './%f\n' | sed -nE 's/\.c$//p; /\.sh$/p' | sort)
first=() second=()
for test in "${selftests[@]}"; do
	case $test in
	./peer_* | ./hns_*) first+=("$test") ;;
	*) second+=("$test") ;;
	esac
done

# Most tests keep only one CPU busy, so two guests run side by side.
say "Testing on the debug kernel; the full output goes to $results"
{
	judge selftests-1 in_guest "run-tests /mnt/payload/outside/check.sh ${first[*]}"
	judge scripts "$SCRIPTS/guest/bin/run-tests" scripts/tests/{{tap,regression}_judge,lint_filter,workflow,guest_failures}.sh
} &
judge selftests-2 in_guest "run-tests 'demo --check' ${second[*]}"
judge kunit in_guest 'kunit --list | sed "s/^/kunit /" | xargs -d "\n" run-tests'
wait $!

end_results
