#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# TCP clients that hang up without a word, as a port scanner does, must not
# harm a siw listener.

# shellcheck source=/dev/null
source "$(dirname "$0")/rdma_test.sh"

dev=siw_listen
ip=198.18.74.1
port=7174

clean_up() {
	kill_jobs
	rdma link delete $dev
	ip link delete $dev
	modprobe -r siw
} 2>/dev/null

listens() { ss -Hltn sport = $port | grep -q .; }

# siw has dealt with every connection, and closed its end.
is_idle() { ! ss -Htn state established state close-wait sport = $port | grep -q .; }

is_accepted() { ss -Hltn sport = $port | awk '{ exit $2 }'; }

survives_late_hangups() {
	for _ in 1 2 3 4 5 6 7 8; do
		exec 3<>/dev/tcp/$ip/$port && wait_until is_accepted || return
		exec 3>&-
		wait_until is_idle || return
	done
	listens
}

survives_silence() {
	timeout "$DEADLINE" cat </dev/tcp/$ip/$port && listens
}

# The client keeps siw's work item from running until it has hung up.
survives_early_hangup() {
	local mask=/sys/devices/virtual/workqueue/cpumask cpus status

	cpus=$(<$mask)
	echo 1 >$mask || return
	taskset 1 chrt -f 1 bash -c "exec 3<>/dev/tcp/$ip/$port; exec 3>&-"
	status=$?
	echo "$cpus" >$mask
	((status == 0)) && wait_until is_idle && listens
}

still_serves() { timeout -s KILL "$DEADLINE" rping -c -a $ip -p $port -C 1 &>/dev/null; }

ktap_print_header
if ((EUID)) || ! modprobe -qa siw rdma_ucm || ! command -v rping >/dev/null; then
	ktap_skip_all "needs root, siw and rping"
	exit "$KSFT_SKIP"
fi

trap clean_up EXIT
ip link add $dev up type dummy
ip address add $ip/24 dev $dev
rdma link add $dev type siw netdev $dev
rping -s -a $ip -p $port &>/dev/null &
wait_until listens || ktap_exit_fail_msg "rping does not listen"

ktap_set_plan 4
ktap_test_result "a hang-up after the accept" survives_late_hangups
ktap_test_result "a silent peer is dropped" survives_silence
ktap_test_result "a hang-up before the accept" survives_early_hangup
ktap_test_result "the listener still serves" still_serves
ktap_finished
