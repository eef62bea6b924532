#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make deb": install its packages in a guest, boot them, use them, remove them.
export GUEST_PACKAGES="gcc make libelf1t64"
. "$(dirname "$0")/../lib.sh"
. "$SCRIPTS/build/apt.sh"
. "$TESTS/package/payload.sh"

select_flavor plain
share=$scratch/share
deb() { "$SCRIPTS/package/deb.sh" "$1" "$share"; }
"$SCRIPTS/guest/image.sh"
cp --sparse=always "$GUEST/root.img" "$scratch/disk"

# The guest normally gets its modules from the host.
vm() { DISK=$scratch/disk SHARE=$share "$SCRIPTS/guest/vm.sh" plain "umount /usr/lib/modules && $1"; }

echo 1..10
refuses "a missing configuration" "cannot read" deb "$scratch/none"
refuses "a file that is no configuration" "not a kernel configuration" deb "$ROOT/COPYING"
sed 's|^# Linux/x86|# Linux/arm64|' "$OBJ/.config" >"$scratch/config"
refuses "another architecture's" "is for arm64" deb "$scratch/config"
sed 's/^CONFIG_NET=y/# CONFIG_NET is not set/' "$OBJ/.config" >"$scratch/config"
refuses "one without networking" "lacks something" deb "$scratch/config"

# The guest's own, with the test-only options on and the others of ours unknown
sed -E '/^CONFIG_(LOCALVERSION|INFINIBAND_(PEER_MEM|ADDR_TRANS_DEBUGFS|VERBS_DEBUGFS))=/d' "$OBJ/.config" |
	gzip >"$scratch/config.gz"
check "the packages build" deb "$scratch/config.gz"
release=$(<"$WORK_TREE/.build-deb/include/config/kernel.release")

all_files_name_the_release() {
	local package
	[[ $release == *-rdma-insight ]] || return
	for package in "$share"/linux-{image,headers}-"$release"_*.deb; do
		dpkg-deb --fsys-tarfile "$package" | tar -t | grep -v '/$' >"$scratch/files" || return
		! grep -vF "$release" "$scratch/files" || return
	done
}
check "they share no file with another kernel" all_files_name_the_release

# The guest was only unpacked, so its dpkg knows of no library.
apt_finds_the_libraries() { suite_apt trixie install --simulate "$share"/rdma-insight_*.deb; }
check "trixie has what the tool depends on" apt_finds_the_libraries
check "dpkg installs them" vm "dpkg -i /mnt/share/linux-*.deb &&
	dpkg -i --force-depends /mnt/share/rdma-insight_*.deb && cp /boot/vmlinuz-$release /mnt/share/vmlinuz"

lay_out_checks "$scratch/payload"
mkdir -p "$scratch/payload/lib/modules"
objcopy -O binary -j .notes "$WORK_TREE/.build-deb/vmlinux" "$scratch/payload/notes"
boot_and_use() {
	KERNEL_IMAGE=$share/vmlinuz PAYLOAD=$scratch/payload vm "run-tests check-installed build-outside-client" |
		awk -v totals="$scratch/totals" -f "$SCRIPTS/check/tap.awk" && grep -E '^[1-9][0-9]* 0$' "$scratch/totals"
}
check "that kernel boots, shows the four views and the findings, and takes a client built there" boot_and_use
sed 's/^/# /' "$scratch/output"

check "dpkg removes them" \
	vm "dpkg -P linux-{image,headers}-$release rdma-insight && ! ls /boot/*$release && ! ls /usr/bin/rdma-insight"
