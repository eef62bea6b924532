# SPDX-License-Identifier: GPL-2.0
# QEMU from Debian trixie, whatever the host has. One emulated CPU can keep running code
# that another has patched, and the guest dies of an int3: often before 9.1, and rarely since.
# shellcheck shell=bash
. "$SCRIPTS/build/apt.sh"

# What no guest's console may have
# shellcheck disable=SC2034
KERNEL_REPORTS='WARNING:|BUG:|Oops|UBSAN:|Kernel panic|Call Trace:|blocked for more than|detected stall'

# Of every guest's kernel. Without norecord-cmd, enabling any trace event would patch the
# scheduler under the other CPU.
BOOT_OPTIONS="console=ttyS0 ignore_loglevel panic=-1 oops=panic no_timer_check tsc=reliable"
BOOT_OPTIONS+=" rcupdate.rcu_cpu_stall_timeout=120 trace_options=norecord-cmd"
# The mlx5 model's registers, which must not be ordinary memory
# shellcheck disable=SC2016
BOOT_OPTIONS+=' memmap=16M$0x70000000'

# Without rdrand, the first getrandom() spins for seconds to gather entropy.
# shellcheck disable=SC2034
EMULATED_CPU=(-accel tcg -cpu "qemu64,rdrand=on")

# The guest's TSC is the host's, which ticks at half its BogoMIPS. On a busy host the
# guest can calibrate it ten times too low, and then every deadline comes early.
tsc_option() { awk '/^bogomips/ { printf "tsc_early_khz=%d", $3 * 500; exit }' /proc/cpuinfo; }

# Sets the array qemu to a command that starts a bare machine.
find_qemu() {
	local root=$CACHE/qemu lib=$CACHE/qemu/usr/lib/x86_64-linux-gnu
	if [[ ! -e $root/complete ]]; then
		(
			flock 9
			[[ ! -e $root/complete ]] || exit 0
			rm -rf "$root"
			long_step "Downloading QEMU" "$BUILD/qemu.log" \
				unpack_packages trixie "$root" qemu-system-x86
			touch "$root/complete"
		) 9>"$CACHE/guest.lock"
	fi
	# q35, because routing interrupts by the default machine's AML takes KASAN a
	# minute, and acpi=noirq avoids that only by losing the second CPU.
	# A CPU that another wakes must not preempt it on the host, and then spin on its locks.
	# shellcheck disable=SC2034
	qemu=(chrt --batch 0 env QEMU_MODULE_DIR="$lib/qemu" "$lib/ld-linux-x86-64.so.2" --library-path "$lib"
		"$root/usr/bin/qemu-system-x86_64" -L "$root/usr/share/qemu" -L "$root/usr/share/seabios"
		-machine q35 -nodefaults -nic none -display none -no-reboot -m 3G)
}
