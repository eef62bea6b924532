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

passes() {
	run-tests "$@" >/tmp/tap
	cat /tmp/tap
	awk -v totals=/tmp/totals -f /mnt/payload/tap.awk /tmp/tap
	grep -E '^[1-9][0-9]* 0$' /tmp/totals
}

install_grub() {
	grub-install /dev/vda
	update-grub
}

install_ours() {
	runs "$debians"
	modprobe rdma_ucm
	[[ ! -e /sys/kernel/debug/rdma_cm ]]
	files >/root/files
	# docs/install.md has the reason. Debian's own kernel needs this too.
	find /usr/src -name nv-pci.c -exec sed -i 's/\(pci_resize_resource(.*requested_size\))/\1, 0)/' {} +
	apt-get install -y /mnt/payload/packages/*.deb ||
		{ grep -isE -A3 'error:|\*\*\*' /var/lib/dkms/*/*/build/make.log; false; }
	boot_next "$ours"
}

use_nvidia() {
	local built=/usr/lib/modules/$ours/updates/dkms/nvidia-current-open name

	boot_next "$ours"
	runs "$ours"
	for name in '' -modeset -drm -uvm -peermem; do
		[[ $(modinfo -F vermagic "$built$name".ko*) == "$ours "* ]]
	done
	dpkg --verify nvidia-open-kernel-dkms | awk '!/\/nv-pci\.c$/ { print; exit 1 }'

	# Without our exports it would have built all the same, as a stub.
	modinfo -F depends "$built"-peermem.ko* | grep -w ib_peer_mem
	modprobe -a ib_peer_mem mlx5_ib
	# NVIDIA's main module needs a GPU. The kernel must miss nothing but that one's symbols.
	insmod "$built"-peermem.ko* && false
	dmesg | grep -o 'nvidia_peermem: .*symbol.*' | tee /tmp/missing
	awk '!/Unknown symbol nvidia_p2p_/ { exit 1 }' /tmp/missing

	cp -r /mnt/payload/nvidia /tmp
	cd /tmp/nvidia
	make -C "/lib/modules/$ours/build" M="$PWD" NVIDIA_SOURCE="$(realpath /usr/src/nvidia-current-open-*)" modules
	# The mock's symbols have other versions than NVIDIA's.
	xz -cdf "$built"-peermem.ko* >nvidia-peermem.ko
	objcopy -R __versions nvidia-peermem.ko
	insmod /mnt/payload/mlx5_model.ko
	passes ./nvidia_peermem_test
	grep -E '^violations +0$' /sys/kernel/debug/mlx5_model/stats
}

use_ours() {
	local metrics=/var/lib/prometheus/node-exporter/rdma.prom

	boot_next "$debians"
	runs "$ours"
	grep -w 'Run /init as init process' <(dmesg)
	passes check-installed check-installed-mlx5 build-outside-client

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
	# DKMS runs this system's depmod, which has one more file than Debian 12's, if that built the package.
	if rm "/usr/lib/modules/$ours/modules.weakdep"; then
		rmdir "/usr/lib/modules/$ours"
	fi
	files | diff /root/files -
	[[ $(</boot/grub/grub.cfg) != *"$ours"* ]]
}

after_purge() { runs "$debians"; }

step=$(</sys/class/dmi/id/product_serial)
"$step"
echo "$step: done"
