# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the RDMA selftests written in shell share

# shellcheck source=/dev/null
source "$(dirname "${BASH_SOURCE[0]}")/../kselftest/ktap_helpers.sh"

# How long to wait for something that must happen, in seconds; a test may set it.
DEADLINE=60

wait_until() {
	local end=$((SECONDS + DEADLINE))

	until "$@"; do
		if ((SECONDS > end)); then
			ktap_print_msg "timed out waiting for: $*"
			return 1
		fi
		sleep 0.1
	done
}

kill_jobs() {
	local pids

	mapfile -t pids < <(jobs -p)
	((${#pids[@]} == 0)) || kill -KILL "${pids[@]}"
	wait
} 2>/dev/null

# find_gid DEVICE: set $gid to the index of its IPv4 GID, if it has one yet
find_gid() {
	gid=$(grep -ls ':ffff:' "/sys/class/infiniband/$1/ports/1/gids/"*)
	gid=${gid##*/}
	[[ $gid ]]
}
