#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# tree, refresh, series, apply and the downloads, in a copy of this repository.
# The kernel is cut down to the files that the series edits.
. "$(dirname "$0")/../lib.sh"

repo="$scratch/a clone"
work=$repo/build/linux
version=$(awk '$1 == "base" { print $2 }' "$ROOT/patches/series")
tarball=$scratch/www/v${version%%.*}.x/linux-$version.tar.xz
real_tree=$WORK_TREE
unset TREE KERNEL_SRC KERNEL_URL
export CACHE_DIR=$scratch/cache no_proxy=127.0.0.1

mkdir -p "$repo" "${tarball%/*}"
cp -a "$ROOT"/{Makefile,Kconfig,scripts,patches,drivers,include,Documentation,tools} "$repo"
mapfile -t edited < <(sed -n 's|^--- a/||p' "$ROOT"/patches/*/*.patch | sort -u |
	xargs git -C "$real_tree" ls-tree --name-only base)
git -C "$real_tree" archive --prefix=linux/ base Makefile .gitattributes "${edited[@]}" | xz -0 >"$tarball"
tar -xf "$tarball" -C "$scratch"
head -c 20000 "$tarball" >"$scratch/www/truncated.tar.xz"
cp -a "$scratch/linux" "$scratch/old"
sed -i 's/^PATCHLEVEL = .*/PATCHLEVEL = 0/' "$scratch/old/Makefile"
tar -czf "$scratch/www/old.tar.gz" -C "$scratch" old
for dir in "$repo" "$scratch"/{linux,old}; do
	git -C "$dir" init -q
	echo /build >"$dir/.git/info/exclude"
	git -C "$dir" add -A
	git -C "$dir" commit -qm start
done
git clone -q "$scratch/linux" "$scratch/am"

exec 3< <(exec python3 -u -m http.server -b 127.0.0.1 -d "$scratch/www" 0 2>/dev/null)
server=$!
trap 'kill $server; rm -rf "$scratch"' EXIT
read -r _ _ _ _ _ port _ <&3
url=http://127.0.0.1:$port

m() { make -s -C "$repo" "$@"; }
unchanged() { [[ -z $(git -C "$1" status --short) ]]; }
same_tree() { [[ $(git -C "$1" rev-parse 'HEAD^{tree}') == "$(git -C "$work" rev-parse 'HEAD^{tree}')" ]]; }
header=include/rdma/odp_counters.h
last_topics_file=tools/testing/selftests/rdma/leaks/tests.mk

echo 1..32
refuses "a truncated download" truncated m tree KERNEL_URL="$url/truncated.tar.xz"
refuses "a missing download" "could not download" m tree KERNEL_URL="$url/none"
refuses "a download of the wrong version" 'is Linux 7\.0' m tree KERNEL_URL="$url/old.tar.gz"
refuses "a tree of the wrong version" 'is Linux 7\.0' m tree KERNEL_SRC="$scratch/old"
refuses "something that is no kernel" "not a Linux source" m tree KERNEL_SRC="$repo/scripts"
check "kernel.org stands in for Debian" m tree DEBIAN_MIRROR="$url/debian" KERNEL_MIRROR="$url"
check "a user's tarball" m tree KERNEL_SRC="$tarball"

round_trip() { m refresh && unchanged "$repo"; }
check "tree, then refresh, changes nothing" round_trip

through_mail() { m series && git -C "$scratch/am" am -q "$repo"/build/series/*.patch && same_tree "$scratch/am"; }
check "git am gives the same tree" through_mail

lists_topics() { m topics | grep -E '^odp +[0-9]+ +dumps +RDMA'; }
check "topics lists them" lists_topics
refuses "an unknown topic" "no topic 'tpu'; there are: base" m series TOPIC=tpu
git clone -q "$scratch/linux" "$scratch/cm"
only_cm() {
	m apply TOPIC=cm KERNEL_SRC="$scratch/cm" && test -e "$scratch/cm/drivers/infiniband/core/cma_debugfs.c" &&
		! grep -rE 'peer_mem|nldev_entry|_dca' "$scratch/cm/drivers"
}
check "a topic brings only what it requires" only_cm
git clone -q "$scratch/linux" "$scratch/cm-am"
topic_through_mail() {
	m series TOPIC=cm && git -C "$scratch/cm-am" am -q "$repo"/build/series/*.patch &&
		diff -r -x .git "$scratch/cm" "$scratch/cm-am"
}
check "and git am gives the same tree" topic_through_mail
own_letter() { grep -F "$(head -n 1 "$repo/patches/cm/cover-letter")" "$repo"/build/series/cm/0000-*; }
check "a topic has its own letter" own_letter
cp "$repo/patches/series" "$scratch"
sed -i 's/^topic peer .*/topic peer requires base/' "$repo/patches/series"
refuses "a requirement that is not named" "requir" m series TOPIC=peer
sed -i 's/^topic peer .*/topic peer requires tools/' "$repo/patches/series"
refuses "a requirement that comes later" "does not come before" m topics
cp "$scratch/series" "$repo/patches"

echo "/* mine */" >>"$scratch/linux/Makefile"
refuses "apply keeps uncommitted work" "uncommitted" m apply KERNEL_SRC="$scratch/linux"
git -C "$scratch/linux" checkout -q .
refuses "apply checks the version" 'is Linux 7\.0' m apply KERNEL_SRC="$scratch/old"
git clone -q "$scratch/linux" "$scratch/diverged"
: >"$scratch/diverged/mm/mm_init.c"
git -C "$scratch/diverged" commit -qam diverge
refuses "apply names a patch that fails" "mm_kobj.*does not apply" m apply KERNEL_SRC="$scratch/diverged"
untouched() { unchanged "$1" && [[ $(git -C "$1" log -1 --format=%s) == diverge ]]; }
check "and leaves that tree untouched" untouched "$scratch/diverged"
applied() { m apply KERNEL_SRC="$scratch/linux" && same_tree "$scratch/linux"; }
check "apply gives the same tree" applied
refuses "apply does not apply twice" "already applied" m apply KERNEL_SRC="$scratch/linux"

touch "$scratch/before"
echo "/* stored */" >>"$repo/$header"
refuses "refresh keeps an edited stored file" "would be overwritten" m refresh
only_that_file() {
	m tree && [[ $(find "$work" -name .git -prune -o -type f -newer "$scratch/before" -print) == "$work/$header" ]]
}
check "tree rewrites only the edited file" only_that_file

echo "# in the tree" >>"$work/$last_topics_file"
refuses "refresh wants commits" "commit these" m refresh
cp "$repo/Kconfig" "$scratch"
printf '\thelp too\n' >>"$repo/Kconfig"
refuses "tree keeps uncommitted work" "both .* have changed" m tree
git -C "$work" commit -qam "Edit a new file"
refuses "tree keeps unstored commits" "both .* have changed" m tree
cp "$scratch/Kconfig" "$repo"
refuses "a new file has one owner" "enters whole in one commit" m refresh

git -C "$work" commit -q --amend --fixup "$(git -C "$work" log -1 --format=%H --diff-filter=A -- $last_topics_file)"
GIT_SEQUENCE_EDITOR=: git -C "$work" rebase -q -i --autosquash base
stored() { m refresh && cmp {"$repo","$work"}/$last_topics_file && grep -q "in the tree" "$repo/$last_topics_file"; }
check "refresh stores a folded fix" stored

touch "$repo/include/stray.h"
refuses "an unlisted file" "stray.h is not listed" m tree
rm "$repo/include/stray.h" "$repo/$header"
refuses "a missing file" "does not exist" m tree
echo "what is this" >>"$repo/patches/series"
refuses "a bad line" "series:[0-9]+: cannot read" m tree
