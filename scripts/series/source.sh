#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Fetch the kernel and make it the tag "base" of the work tree's repository.
# With --locate, only fetch it and print where it is.
. "$(dirname "$0")/../lib.sh"
. "$SCRIPTS/build/apt.sh"

version=$BASE_RELEASE
branch=${version%.*}
suite=trixie-backports
[[ -z $BACKPORT ]] || suite=trixie
downloads=$CACHE/downloads
origin=$WORK_TREE/.git/base-origin
unpacked=$BUILD/unpacked
mkdir -p "$downloads"

# from_debian SUITE FILE
from_debian() {
	local package=linux-source-$branch dir=$downloads/partial
	rm -rf "$dir"
	mkdir "$dir"
	say "Downloading $package from Debian's $1"
	suite_apt "$1" update >&2 || return
	# Prefer the release that the series names, and settle for any of its line.
	(cd "$dir" && {
		suite_apt "$1" download "$package=$version-*" 2>/dev/null || suite_apt "$1" download "$package"
	}) >&2 || return
	dpkg-deb -x "$dir"/*.deb "$dir" && mv "$dir/usr/src/$package.tar.xz" "$2" && rm -rf "$dir"
}

from_url() {
	local status=0
	say "Downloading $1"
	curl --fail --location --show-error --progress-bar -o "$2.part" "$1" || status=$?
	((status != 18)) || die "the download of $1 was cut short; run this again"
	((status == 0)) || die "could not download $1; KERNEL_SRC= takes a local copy"
	mv "$2.part" "$2"
}

# Sets source to a tarball or a directory.
locate() {
	if [[ -n ${KERNEL_SRC:-} ]]; then
		source=$(realpath -e "${KERNEL_SRC/#\~\//$HOME/}") ||
			die "KERNEL_SRC is '$KERNEL_SRC', which does not exist"
	elif [[ -n ${KERNEL_URL:-} ]]; then
		source=$downloads/url-$(sha256sum <<<"$KERNEL_URL" | cut -c1-16)
		[[ -e $source ]] || from_url "$KERNEL_URL" "$source"
	else
		source=$downloads/linux-$version.tar.xz
		[[ -e $source ]] || from_debian "$suite" "$source" || from_url \
			"${KERNEL_MIRROR:-https://cdn.kernel.org/pub/linux/kernel}/v${version%%.*}.x/${source##*/}" \
			"$source"
	fi
}

identify() {
	if [[ -e $source/.git ]]; then
		git -C "$source" rev-parse 'HEAD^{tree}'
	else
		find "$source" -type f -printf '%p %s %T@\n' | sort | sha256sum
	fi
}

reject() {
	rm -rf "$unpacked"
	# Keep the user's file, but do not meet a bad download again.
	[[ $source != "$downloads"/* ]] || rm -f "$source"
	die "${KERNEL_SRC:-${KERNEL_URL:-$source}} $*"
}

unpack() {
	local found
	say "Unpacking $source"
	rm -rf "$unpacked"
	mkdir "$unpacked"
	if [[ -e $source/.git ]]; then
		[[ -z $(git -C "$source" status --short --untracked-files=no) ]] ||
			reject "has uncommitted changes, which would be left out"
		git -C "$source" archive HEAD | tar -x -C "$unpacked"
	elif [[ -d $source ]]; then
		[[ ! -e $source/.config ]] || reject "has been built in; run 'make mrproper' there"
		cp -a "$source/." "$unpacked"
	else
		XZ_OPT=-T0 tar -xf "$source" -C "$unpacked" --strip-components=1 --no-same-owner ||
			reject "is truncated, damaged or not a tarball"
	fi

	found=$(sed -En 's/^(VERSION|PATCHLEVEL|SUBLEVEL) = //p' "$unpacked/Makefile" 2>/dev/null |
		paste -sd.) || true
	[[ -n $found ]] || reject "is not a Linux source tree"
	[[ $found == "$branch".* ]] || reject "is Linux $found; the series is for $branch.y"
	version=$found
}

import() {
	# Taken for big, every file goes straight into one pack, which is faster than an object for each.
	local git=(git --git-dir="$WORK_TREE/.git" --work-tree="$unpacked" -C "$unpacked"
		-c core.compression=1 -c core.bigFileThreshold=0 -c core.autocrlf=false
		-c user.name=Linux -c user.email=linux-kernel@vger.kernel.org)
	local -x GIT_INDEX_FILE=$BUILD/import.index
	local -x GIT_AUTHOR_DATE='@0 +0000' GIT_COMMITTER_DATE='@0 +0000'

	rm -f "$GIT_INDEX_FILE"{,.lock}
	# Forced, because Debian's .gitignore ignores everything.
	"${git[@]}" add --force --all &&
		"${git[@]}" update-ref refs/tags/base \
			"$("${git[@]}" commit-tree -m "Linux $version" "$("${git[@]}" write-tree)")" &&
		rm -rf "$unpacked" "$GIT_INDEX_FILE"
}

# A work tree keeps its kernel until the user names another.
[[ ! -e $origin || -n ${KERNEL_SRC:-}${KERNEL_URL:-}${1:-} ]] || exit 0
exec 9>"$CACHE/downloads.lock"
flock 9
locate
[[ ${1:-} != --locate ]] || exec echo "$source"
identity=$(identify)
[[ $identity != "$(cat "$origin" 2>/dev/null)" ]] || exit 0
unpack

git init -q -b series "$WORK_TREE"
git -C "$WORK_TREE" config gc.auto 0
git -C "$WORK_TREE" config checkout.workers "$JOBS"
mkdir -p "$WORK_TREE/.git/info"
echo '/.build-*' >"$WORK_TREE/.git/info/exclude"
long_step "Importing Linux $version into git" "$BUILD/import.log" import
echo "$identity" >"$origin"
