#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Everything that "make test" runs. Ends with "N passed, N failed".
. "$(dirname "$0")/../lib.sh"
. "$SCRIPTS/check/judge.sh"
. "$SCRIPTS/check/guests.sh"

cd "$ROOT"
begin_results test
select_flavor debug

lint_shell() {
	grep -rlE '^#!/bin/(ba)?sh|^# shellcheck shell' .ci scripts tests tools Documentation |
		xargs shellcheck -x -P SCRIPTDIR -P scripts -e SC1091
}

lint_python() {
	local sources
	mapfile -t sources < <(find scripts tools -name '*.py' ! -path '*/selftests/*')
	flake8 scripts tests tools && mypy --strict --cache-dir "$BUILD/mypy" "${sources[@]}"
}

# The C that stays in this repository
lint_local_c() {
	find tests -name '*.[ch]' -print0 | PATH=/usr/bin:$PATH xargs -0 -n8 -P"$JOBS" \
		"$WORK_TREE/scripts/checkpatch.pl" --root="$WORK_TREE" --strict --quiet --show-types --file
}

# The tests that need the model's controls
mlx5_tests() {
	find tests/mlx5 -name '*_test.*' ! -name mlx5_failed_umr_test.c
}

# What the guests run, a command a line. KUnit is last, as it loads every module.
# The soak has a target of its own.
guest_tests() {
	[[ -n ${TOPIC:-} ]] || echo "demo --check"
	[[ ! -d $OBJ/payload/outside ]] || echo /mnt/payload/outside/check.sh
	(cd "$WORK_TREE/tools/testing/selftests/rdma" && find . -mindepth 2 -name '*_test.*' \
		! -path './lib/*' ! -name soak_test.c -printf './%f\n') | sed -nE 's/\.c$//p; /\.sh$/p' | sort
	[[ -n ${TOPIC:-} ]] || mlx5_tests | on_mlx5
	git -C "$WORK_TREE" diff base -- '*_kunit.c' |
		sed -nE '/struct kunit_suite/,/\.name/s/^\+\t\.name\s*= "(.*)",$/kunit \1/p'
}

failed_umr() {
	EXPECT_WARNING=mlx5r_umr_post_send_wait "$SCRIPTS/guest/vm.sh" debug \
		"modprobe -a mlx5_model mlx5_ib && run-tests ./mlx5_failed_umr_test"
}

say "Linting"
step shellcheck lint_shell
step "flake8 and mypy" lint_python
step "checkpatch --strict, the series" "$SCRIPTS/check/lint-kernel.sh" checkpatch
# Those files are the same for every base.
[[ -n $BACKPORT ]] || step "checkpatch --strict, tests/" lint_local_c
step "W=1 and sparse" "$SCRIPTS/check/lint-kernel.sh" compile
step "sparse, tools/rdma" "$SCRIPTS/check/lint-kernel.sh" tool

"$SCRIPTS/build/build.sh" debug
guest_tests | queue_tests

say "Testing on the debug kernel; the full output goes to $results"
mapfile -t harness < <(printf '%s\n' tests/harness/*.sh | on_this_base)
judge guest-1 guest &
first=$!
judge guest-2 guest &
second=$!
if [[ -z ${TOPIC:-} ]]; then
	judge harness "$SCRIPTS/guest/inside/bin/run-tests" "${harness[@]}"
	judge failed-umr failed_umr
fi
wait "$first"
wait "$second"
step "every test ran once" every_test_ran

end_results
