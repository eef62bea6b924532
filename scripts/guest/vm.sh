#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# vm.sh FLAVOR [COMMAND]: boot a built flavour and run a command, or a shell.
. "$(dirname "$0")/../lib.sh"
. "$SCRIPTS/guest/qemu.sh"

select_flavor "$1"
timeout=${TIMEOUT:-20}
[[ $timeout =~ ^[0-9]+[smh]?$ ]] ||
	die "TIMEOUT is '$timeout'; give minutes, or a number followed by s, m or h"
[[ $timeout == *[smh] ]] || timeout+=m

find_qemu
run=$(mktemp -d "$OBJ/run.XXXXXX")
trap 'cp "$run/console" "$OBJ/console.log" 2>/dev/null; rm -rf "$run"' EXIT

# QEMU's option syntax doubles a comma.
share() {
	qemu+=(-virtfs "local,path=${2//,/,,},mount_tag=$1,security_model=none,multidevs=remap${3:-}")
}

# DISK= names a copy of the image that keeps its changes.
if [[ -n ${DISK:-} ]]; then
	disk=${DISK//,/,,}
else
	disk=$GUEST/root.img,snapshot=on
fi

options="$BOOT_OPTIONS root=/dev/vda rw init=/init hostname=guest reboot=t"
# EXPECT_WARNING= names a function that has to warn, once. Any other report still fails.
[[ -n ${EXPECT_WARNING:-} ]] || options+=" panic_on_warn=1"
qemu+=(-kernel "${KERNEL_IMAGE:-$OBJ/arch/x86/boot/bzImage}"
	-drive "file=$disk,format=raw,if=virtio"
	-serial "file:$run/console" -device virtio-serial -device "virtconsole,chardev=out")
share payload "${PAYLOAD:-$OBJ/payload}" ,readonly=on
share run "$run"

if [[ -n ${SHARE:-} ]]; then
	[[ -d $SHARE ]] || die "SHARE is '$SHARE', which is not a directory"
	share share "$SHARE"
	touch "$run/share"
fi

case ${ACCEL:-tcg}:${ICOUNT:-0} in
tcg:0) cpus=2 qemu+=("${EMULATED_CPU[@]}") ;;
tcg:1) cpus=1 qemu+=(-accel tcg -icount "shift=0,sleep=off") ;;
kvm:0) cpus=2 qemu+=(-accel kvm -cpu host) ;;
*) die "ACCEL is tcg or kvm, ICOUNT is 0 or 1, and ICOUNT=1 needs tcg" ;;
esac
[[ ${ICOUNT:-0} == 1 ]] || options+=" $(tsc_option)"
qemu+=(-smp "$cpus" -append "$options expected_cpus=$cpus")

status=0
if (($# > 1)); then
	printf '%s\n' "$2" >"$run/command"
	timeout --foreground -k 10 "$timeout" "${qemu[@]}" \
		-chardev stdio,id=out,signal=on </dev/null | cat || status=$?
else
	say "Leave the guest with 'exit'"
	"${qemu[@]}" -chardev stdio,id=out,signal=off || status=$?
fi

fail() { die "$* (console: $OBJ/console.log)"; }
cp "$run/console" "$run/unexpected"
if [[ -n ${EXPECT_WARNING:-} ]]; then
	(($(grep -ac "WARNING:.* $EXPECT_WARNING+" "$run/console") == 1)) ||
		fail "$EXPECT_WARNING did not warn exactly once"
	sed -i "/WARNING:.* $EXPECT_WARNING+/,/end trace/d" "$run/unexpected"
fi
if grep -Ea -m1 -B3 -A100 "$KERNEL_REPORTS" "$run/unexpected" >&2; then
	fail "the kernel reported a problem"
fi
((status != 124)) || fail "the guest hung: no result after $timeout"
((status == 0)) || fail "QEMU failed with status $status"
[[ -s $run/status ]] || fail "the guest stopped without reporting a result"
if [[ -s $run/leaks ]]; then
	head -n 80 "$run/leaks" >&2
	cat "$run/leaks" >>"$run/console"
	fail "the kernel leaked memory"
fi

result=$(<"$run/status")
[[ $result == exit* ]] || fail "$result"
[[ $result == "exit 0" ]] || fail "the command failed with status ${result#exit }"
