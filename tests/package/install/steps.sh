#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# In the guest of install.sh, which names one of these functions as the machine's serial number.
set -euxo pipefail
export PATH=/mnt/payload/guest/bin:$PATH DEBIAN_FRONTEND=noninteractive

ours=$(</mnt/payload/kernel.release)
debians=$(find /boot -name 'vmlinuz-*+deb13*' -printf '%f' | sed s/^vmlinuz-//)

runs() { [[ $(uname -r) == "$1" ]] && grep "^BOOT_IMAGE=/boot/vmlinuz-$1 " /proc/cmdline; }
boot_next() { grub-reboot "1>Debian GNU/Linux, with Linux $1"; }
files() { find /boot /usr /etc -xdev | sort; }

install_grub() {
	grub-install /dev/vda
	update-grub
}

install_ours() {
	runs "$debians"
	modprobe rdma_ucm
	[[ ! -e /sys/kernel/debug/rdma_cm ]]
	files >/root/files
	apt-get install -y /mnt/payload/packages/*.deb
	boot_next "$ours"
}

use_ours() {
	local metrics=/var/lib/prometheus/node-exporter/rdma.prom

	boot_next "$debians"
	runs "$ours"
	grep -w 'Run /init as init process' <(dmesg)
	run-tests check-installed check-installed-mlx5 build-outside-client >/tmp/tap
	cat /tmp/tap
	awk -v totals=/tmp/totals -f /mnt/payload/tap.awk /tmp/tap
	grep -E '^[1-9][0-9]* 0$' /tmp/totals

	# What Debian's node_exporter brings
	mkdir -p "${metrics%/*}"
	systemctl start rdma-insight-metrics.timer
	timeout 120 sh -c "until [ -s $metrics ]; do sleep 1; done"
	grep -E '^rdma_.*cause="memlock".* 1$' $metrics
	[[ -z $(systemctl --failed --no-legend) ]]
}

purge_ours() {
	runs "$debians"
	apt-get purge -y 'linux-*-rdma-insight' rdma-insight
	files | diff /root/files -
	[[ $(</boot/grub/grub.cfg) != *"$ours"* ]]
}

after_purge() { runs "$debians"; }

step=$(</sys/class/dmi/id/product_serial)
"$step"
echo "$step: done"
