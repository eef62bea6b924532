#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# install.sh DIR: the life of DIR's packages on a Debian 13 that boots through GRUB, an
# initramfs and systemd. Each boot runs one function of install/steps.sh.
. "$(dirname "$0")/../lib.sh"
. "$SCRIPTS/build/apt.sh"
. "$SCRIPTS/guest/qemu.sh"
. "$TESTS/package/payload.sh"

packages=$1
SOURCE=$WORK_TREE OBJ=$WORK_TREE/.build-deb PAHOLE=pahole
payload=$scratch/payload
# The last two keep the name ib0, and let the mlx5 model map its registers.
options="$BOOT_OPTIONS $(tsc_option) panic_on_warn=1 net.ifnames=0 nopat"
# NVIDIA's driver does not compile on the default base.
nvidia=(${BACKPORT:+--components="main,contrib,non-free,non-free-firmware" --include="nvidia-open-kernel-dkms,libelf1t64"})

make_system() {
	# GRUB would expand a bare $.
	cat >"$scratch/grub.cfg" <<-EOF
		GRUB_TIMEOUT=0
		GRUB_TERMINAL=serial
		GRUB_CMDLINE_LINUX_DEFAULT='${options//$/\\$}'
	EOF
	printf '%s\n' '/dev/vda1 / ext2 defaults 0 0' '/dev/vdb /mnt/payload ext2 ro 0 0' >"$scratch/fstab"
	# shellcheck disable=SC2016
	bootstrap_trixie "$scratch/root.ext2" "${nvidia[@]}" \
		--include=linux-image-cloud-amd64,grub-pc,systemd-sysv,udev,procps,iproute2,jq \
		--include=ibverbs-providers,ibverbs-utils,rdmacm-utils,perftest,gcc,make,libc6-dev \
		--include=libarchive13t64,libjson-c5,libncursesw6,libncurses6 \
		--customize-hook="upload $scratch/grub.cfg /etc/default/grub.d/guest.cfg" \
		--customize-hook="upload $scratch/fstab /etc/fstab" \
		--customize-hook="upload $TESTS/package/install/step.service /etc/systemd/system/step.service" \
		--customize-hook='chroot "$1" systemctl enable step.service' \
		--customize-hook="download /vmlinuz $scratch/vmlinuz" \
		--customize-hook="download /initrd.img $scratch/initrd" &&
		tune2fs -U random "$scratch/root.ext2" && resize2fs -f "$scratch/root.ext2" 8G &&
		dd if="$scratch/root.ext2" of="$scratch/disk" bs=1M seek=1 conv=sparse &&
		echo '2048,,L,*' | sfdisk "$scratch/disk"
}

make_peermem_test() {
	local out=$WORK_TREE/.build-selftests/mlx5

	mkdir -p "$out" && make -C "$out" -f "$TESTS/mlx5/Makefile" TREE="$WORK_TREE" \
		USERCFLAGS="$(guest_cflags)" nvidia_peermem_test &&
		install -D -t "$payload/nvidia" "$out/nvidia_peermem_test" "$TESTS"/nvidia/{Kbuild,nvidia_mock.c}
}

make_payload() {
	lay_out_checks "$payload" &&
		cp -a "$packages" "$payload/packages" &&
		cp -a "$TESTS/package/install/steps.sh" "$SCRIPTS/check/tap.awk" "$OBJ/include/config/kernel.release" "$payload" &&
		cp -r "$TESTS/mlx5-model" "$scratch" && kmake M="$scratch/mlx5-model" modules &&
		cp "$scratch/mlx5-model/mlx5_model.ko" "$payload" &&
		"$SCRIPTS/guest/image.sh" && make_selftests "$WORK_TREE" "$WORK_TREE/.build-selftests/dmabuf_job" &&
		cp "$WORK_TREE/.build-selftests/dmabuf_job" "$payload/selftests/rdma" && make_peermem_test &&
		mke2fs -t ext2 -d "$payload" "$scratch/payload.img" 500M
}

# boot STEP [QEMU_OPTION...]
boot() {
	local out=$BUILD/check-install/$1.out console=$BUILD/check-install/$1.console

	timeout --foreground -k 10 "${TIMEOUT:-20}m" "${qemu[@]}" "${EMULATED_CPU[@]}" -smp 2 \
		-smbios "type=1,serial=$1" -drive "file=$scratch/disk,format=raw,if=virtio" \
		-drive "file=$scratch/payload.img,format=raw,if=virtio,readonly=on" \
		-serial "file:$console" -device virtio-serial -device virtserialport,chardev=out,name=out \
		-chardev "file,id=out,path=$out" "${@:2}" </dev/null || echo "QEMU ended with status $?"
	cat "$out" && grep -qx "$1: done" "$out" && ! grep -Ea -B3 -A60 "$KERNEL_REPORTS" "$console"
}

find_qemu
mkdir -p "$BUILD/check-install"
echo "1..$((${#nvidia[@]} ? 8 : 7))"
must "Debian 13 is bootstrapped, with its own kernel" make_system
must "the mlx5 model builds for ours" make_payload
must "GRUB is installed" boot install_grub \
	-kernel "$scratch/vmlinuz" -initrd "$scratch/initrd" -append "$options root=/dev/vda1"
TIMEOUT=${TIMEOUT:-180} must "on Debian's kernel, apt installs ours, with an initramfs and a menu entry" boot install_ours
((!${#nvidia[@]})) || check "DKMS has built NVIDIA's driver, and its nvidia-peermem works" boot use_nvidia
check "ours boots, and shows the four views, the findings and the metrics" boot use_ours
must "back on Debian's kernel, apt purges ours" boot purge_ours
must "the node boots as it did before" boot after_purge
