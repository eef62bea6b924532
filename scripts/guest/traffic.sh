# SPDX-License-Identifier: GPL-2.0
# Real traffic on rxe, from stock programs, and ways to check what it leaves.
# shellcheck shell=bash disable=SC2034

ip=198.18.0.1
pages=16
size=$((pages * 4096))
log=$(mktemp)

wait_for() {
	local deadline=$((SECONDS + 120))
	until "$@" >/dev/null 2>&1; do
		((SECONDS < deadline)) || { echo "timed out waiting for: $*"; exit 1; }
		sleep 0.1
	done
}

prints() { "${@:2}" | grep -E "$1"; }
packets() { cat /sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts; }
packets_exceed() { (($(packets) > $1)); }
let_traffic_flow() { wait_for packets_exceed $(($(packets) + $1)); }

# Stopped programs keep their resources, and leave the CPU to the next.
freeze() { kill -STOP "$@"; }

# write_bw PORT OPTION...: start a server and a client that write for ever.
write_bw() {
	local command=(ib_write_bw -d rxe0 -x 1 -F -u 20 -t 1 -s "$size" --run_infinitely -p "$@")
	"${command[@]}" >>"$log" 2>&1 &
	server=$!
	wait_for prints . ss -Hltn sport = "$1"
	"${command[@]}" $ip >>"$log" 2>&1 &
	client=$!
	let_traffic_flow 300
}

# Leaves the process IDs $rping and $odp.
rxe_traffic() {
	modprobe -a rdma_rxe rdma_ucm
	ip link add demo0 up type dummy
	ip addr add $ip/24 dev demo0
	rdma link add rxe0 type rxe netdev demo0
	wait_for grep :ffff: /sys/class/infiniband/rxe0/ports/1/gids/1

	echo "* rping: one connection that works, and one to a port where nobody listens"
	rping -s -a $ip -p 7174 >>"$log" 2>&1 &
	server=$!
	wait_for prints LISTEN rdma res show cm_id
	rping -c -a $ip -p 7174 >>"$log" 2>&1 &
	rping=$!
	let_traffic_flow 50
	freeze $rping "$server"
	timeout 60 rping -c -a $ip -p 7999 -C 1 >>"$log" 2>&1 || true

	echo "* ib_write_bw --odp: $pages pages, taken from the device once during the run"
	write_bw 18515 --odp
	# Clearing the soft-dirty bits invalidates every mapping of a process.
	echo 4 >/proc/"$server"/clear_refs
	let_traffic_flow 300
	freeze "$client" "$server"
	odp=$server
}

stop_traffic() {
	local pids pid
	mapfile -t pids < <(jobs -p)
	# The shell would announce each death, and not always during a wait.
	disown -a
	kill -KILL "${pids[@]}" 2>/dev/null || true
	for pid in "${pids[@]}"; do wait_for test ! -e "/proc/$pid"; done
	rdma link del rxe0
	ip link del demo0
}

number=0
expect() {
	"${@:2}" >/dev/null || printf 'not '
	echo "ok $((++number)) $1"
}

mrn_of() { rdma -j res show mr pid "$1" | jq '.[0].mrn'; }

# counters_of PID CONDITION
counters_of() { rdma -j stat show mr | jq -e ".[] | select(.mrn == $(mrn_of "$1")) | $2"; }
