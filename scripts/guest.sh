#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Make the guest's root file system from Debian trixie's packages. They are
# only unpacked, which needs neither root nor user namespaces.
. "$(dirname "$0")/lib.sh"
. "$SCRIPTS/apt.sh"

exec 9>"$CACHE/guest.lock"
flock 9
[[ ! -e $GUEST/root.img ]] || exit 0
root=$GUEST/root

download() {
	local packages
	read -r -d '' -a packages < <(guest_packages) || true
	suite_apt trixie update && suite_apt trixie autoclean &&
		suite_apt trixie install -y --download-only "${packages[@]}" &&
		suite_apt trixie install --simulate "${packages[@]}" >"$BUILD/guest.plan"
}
long_step "Downloading the guest's packages" "$BUILD/guest.log" download

say "Making the guest's image in $GUEST"
rm -rf "$GUEST"
mkdir -p "$root"
# The archives also hold what other images needed.
awk '$1 == "Inst" { sub(/\(/, "", $3); sub(/:/, "%3a", $3); print $2 "_" $3 }' "$BUILD/guest.plan" |
	while read -r package; do
		dpkg-deb --fsys-tarfile "$CACHE/apt/trixie/archives/$package"_*.deb |
			tar -x -C "$root" --keep-directory-symlink --exclude=./usr/share/{man,locale,info}
	done
gunzip -r "$root/usr/share/doc/rdma-core/tests"

# What the packages' installation scripts would have done
cp "$root/usr/share/base-passwd/passwd.master" "$root/etc/passwd"
cp "$root/usr/share/base-passwd/group.master" "$root/etc/group"
printf '127.0.0.1 localhost guest\n::1 localhost\n' >"$root/etc/hosts"
ln -sf mawk "$root/usr/bin/awk"
mkdir -p "$root"/{mnt/{payload,run,share},usr/lib/modules,usr/local/bin}

# Everything that changes comes from the host at boot.
cat >"$root/init" <<'INIT'
#!/bin/sh
/bin/mount -t 9p -o ro,trans=virtio,msize=512000,cache=loose payload /mnt/payload
exec /mnt/payload/guest/init.sh
INIT
chmod +x "$root/init"

mke2fs -q -t ext4 -O ^has_journal -d "$root" "$GUEST/root.new" 1500M >/dev/null
mv "$GUEST/root.new" "$GUEST/root.img"
