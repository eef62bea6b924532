#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Install, or list, the host packages of the named groups.
. "$(dirname "$0")/../lib.sh"

# Each word is PACKAGE:what shows that it is there, a command or a header.
declare -A needs=(
	[source]="git:git python3:python3 xz-utils:xz curl:curl"
	[build]="gcc:gcc make:make libc6-dev:stdio.h flex:flex bison:bison bc:bc perl:perl
		libelf-dev:gelf.h ccache:ccache lz4:lz4 kmod:depmod rsync:rsync binutils:objcopy
		e2fsprogs:mke2fs util-linux:chrt apt:apt-get dpkg:dpkg-deb pkgconf:pkg-config
		debian-archive-keyring:/usr/share/keyrings/debian-archive-keyring.gpg"
	[lint]="shellcheck:shellcheck flake8:flake8 mypy:mypy python3-docutils:/usr/bin/rst2man
		python3-ply:/usr/lib/python3/dist-packages/ply python3-git:/usr/lib/python3/dist-packages/git"
	[cross]="gcc-aarch64-linux-gnu:aarch64-linux-gnu-gcc"
	[docs]="python3-sphinx:/usr/bin/sphinx-build python3-yaml:/usr/lib/python3/dist-packages/yaml"
	[iproute2]="dpkg-dev:dpkg-source patch:patch"
	[deb]="build-essential:/usr/share/build-essential debhelper:dh libssl-dev:openssl/ssl.h
		libdw-dev:dwarf.h openssl:openssl pahole:pahole zstd:zstd cpio:cpio gawk:gawk
		libmnl-dev:libmnl/libmnl.h libjson-c-dev:json-c/json.h libarchive-dev:archive.h
		libncurses-dev:curses.h zlib1g-dev:zlib.h python3-docutils:/usr/bin/rst2man"
	[install]="mmdebstrap:mmdebstrap uidmap:newuidmap genext2fs:genext2fs fdisk:sfdisk"
)

present() {
	case $1 in
	*.h) [[ -e /usr/include/$1 ]] ;;
	/*) [[ -e $1 ]] ;;
	*) command -v "$1" >/dev/null ;;
	esac
}

missing=()
for group; do
	for need in ${needs[$group]}; do
		present "${need#*:}" || missing+=("${need%%:*}")
	done
done
((${#missing[@]})) || exit 0

grep -qsx 'ID=debian' /etc/os-release ||
	die "install the equivalents of these Debian packages: ${missing[*]}"
as_root=()
if ((EUID)); then
	present sudo || die "as root, run: apt-get install ${missing[*]}"
	as_root=(sudo)
fi
say "Installing with apt: ${missing[*]}"
# One dead third-party source must not stop the installation.
"${as_root[@]}" apt-get update -qq || true
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
	apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
