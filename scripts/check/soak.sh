#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Run the soak on the debug kernel, for MINUTES and from SEED.
. "$(dirname "$0")/../lib.sh"
. "$SCRIPTS/check/judge.sh"

minutes=${MINUTES:-20}
seed=${SEED:-$RANDOM}
[[ $minutes =~ ^[1-9][0-9]{0,4}$ ]] || die "MINUTES is '$minutes'; give a whole number from 1 to 99999"
[[ $seed =~ ^[0-9]{1,9}$ ]] || die "SEED is '$seed'; give a number of at most nine digits"

# 6.12's default profile fills a cache with thousands of mkeys at each plug, and
# removing them keeps the device away for most of the soak.
mlx5_options=${BACKPORT:+prof_sel=1}

# The rounds and the counts are worth seeing, and as they come.
soak() {
	TIMEOUT=${TIMEOUT:-$((minutes + 20))} "$SCRIPTS/guest/vm.sh" debug \
		"modprobe mlx5_core $mlx5_options && modprobe rdma_test_dmabuf &&
		RDMA_TEST_SOAK_JOB=./moving_dmabuf_job \
		run-tests 'on-mlx5 replug-during ./soak_test $((minutes * 60)) $seed'" |
		while IFS= read -r line; do
			printf '%s\n' "$line"
			printf '   %s\n' "$line" >&2
		done
}

# The tests that repeat something, with many more rounds than in "make test".
races() {
	local programs
	programs=$(grep -rl 'rt_repeat(' --include='*_test.c' "$WORK_TREE/tools/testing/selftests/rdma" |
		sed -E 's|.*/|./|; s/\.c$//' | sort | on_this_base | sed "s/.*/'&'/" | paste -sd' ')
	TIMEOUT=${TIMEOUT:-120} "$SCRIPTS/guest/vm.sh" debug \
		"RDMA_TEST_REPEAT=${RDMA_TEST_REPEAT:-5} run-tests $programs"
}

say "Soaking; to repeat it: make soak MINUTES=$minutes SEED=$seed"
begin_results soak
judge soak soak
judge races races
judge code-patching "$SCRIPTS/guest/inside/bin/run-tests" "$TESTS/code_patching.sh"
end_results
