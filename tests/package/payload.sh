# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

# lay_out_checks DIR: what a guest needs to check the kernel that it has installed
lay_out_checks() {
	mkdir -p "$1/selftests/rdma" &&
		cp -a "$SCRIPTS/guest/inside" "$1/guest" &&
		cp -a "$TESTS/outside-client" "$1" &&
		cp "$WORK_TREE/tools/testing/selftests/rdma/lib/rdma_test.sh" "$1/selftests/rdma"
}
