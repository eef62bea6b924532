#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# dkms.sh DIR: on a Debian 13 with NVIDIA's open driver, installing DIR's packages makes DKMS
# build that driver. It compiles in a chroot: an emulated CPU would take hours.
. "$(dirname "$0")/../lib.sh"
. "$SCRIPTS/build/apt.sh"

packages=$1
release=$(<"$WORK_TREE/.build-deb/include/config/kernel.release")
modules=$scratch/dkms

# The remedy is that of docs/install.md, for a driver that no longer builds on Debian's own 6.12.
cat >"$scratch/install" <<'EOF'
apt-get install -y /root/linux-*.deb && exit
grep 'error: too few arguments to function .*pci_resize_resource' /var/lib/dkms/*/*/build/make.log &&
	sed -i 's/\(pci_resize_resource(.*requested_size\))/\1, 0)/' /usr/src/nvidia-*/nvidia/nv-pci.c &&
	dpkg --configure -a && exit
grep -iE -A3 'error:|\*\*\*' /var/lib/dkms/*/*/build/make.log
exit 1
EOF

install_both() {
	# shellcheck disable=SC2016
	bootstrap_trixie /dev/null --components=main,contrib,non-free,non-free-firmware \
		--include=nvidia-open-kernel-dkms,build-essential,libelf1t64 \
		--customize-hook="sync-in $packages /root" \
		--customize-hook="upload $scratch/install /root/install" \
		--customize-hook='chroot "$1" sh /root/install' \
		--customize-hook="copy-out /usr/lib/modules/$release/updates/dkms $scratch"
}

all_are_for_our_kernel() {
	local name
	for name in '' -modeset -drm -uvm -peermem; do
		modinfo -F vermagic "$modules/nvidia-current-open$name".ko* | grep -F "$release " || return
	done
}

# Without our exports it would build all the same, as a module that refuses to load.
uses_our_interface() {
	modinfo -F depends "$modules"/*-peermem.ko* | grep -w ib_peer_mem
}

echo 1..3
check "apt installs our kernel, and DKMS builds NVIDIA's driver" install_both
check "its five modules are for our kernel" all_are_for_our_kernel
check "nvidia-peermem links to our interface" uses_our_interface
