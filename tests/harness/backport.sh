#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The series still applies to Linux 6.12, and a backport can be changed and is not misread.
# The kernel is cut down to the files that the patches edit.
. "$(dirname "$0")/../lib.sh"

unset TREE KERNEL_SRC KERNEL_URL
export BASE=6.12
repo=$scratch/repo
backport=$repo/backports/$BASE
work=$repo/build/$BASE/linux

mkdir "$repo" "$scratch/linux"
cp -a "$ROOT"/{Makefile,Kconfig,scripts,patches,backports,drivers,include,Documentation,tools} "$repo"
tarball=$("$repo/scripts/series/source.sh" --locate)
# Many of these are the series' own or newer than this base, so tar will miss them.
sed -n 's|^--- a/|*/|p' "$repo"/{patches,backports/"$BASE"}/*/*.patch | sort -u >"$scratch/edited"
xz -cdT0 "$tarball" | tar -x -C "$scratch/linux" --strip-components=1 --wildcards --anchored \
	--no-wildcards-match-slash '*/Makefile' -T "$scratch/edited" 2>/dev/null || true
for dir in "$repo" "$scratch/linux"; do
	git -C "$dir" init -q
	echo /build >"$dir/.git/info/exclude"
	git -C "$dir" add -A
	git -C "$dir" commit -qm start
done

m() { make -s -C "$repo" "$@"; }
restore() { git -C "$repo" checkout -q . && git -C "$repo" clean -qfd; }

echo 1..12
check "the series applies to Linux $BASE" m tree KERNEL_SRC="$scratch/linux"
sed 's/^/# /' "$scratch/output"

one_commit_each() {
	local patches=("$repo"/patches/*/*.patch "$backport"/prerequisites/*.patch)
	(($(git -C "$work" rev-list --count base..HEAD) == ${#patches[@]} - $(grep -c ^omit "$backport/series")))
}
check "each prerequisite, and each patch that is not omitted, is a commit" one_commit_each
no_version_tests() { git -C "$work" diff base >"$scratch/diff" && ! grep LINUX_VERSION_CODE "$scratch/diff"; }
check "no code asks for the kernel's version" no_version_tests

topic_applies() { m apply TOPIC=cm KERNEL_SRC="$scratch/linux" && ! grep -r peer_mem "$scratch/linux/drivers"; }
check "a topic applies alone" topic_applies

# The last patch has no override so far.
stored_apart() {
	local file last
	file=$(git -C "$work" diff --name-only HEAD~ | head -n 1)
	last=$(git -C "$work" log -1 --format=%f | tr '[:upper:]' '[:lower:]')
	echo "/* only here */" >>"$work/$file" && git -C "$work" commit -qa --amend --no-edit && m refresh &&
		grep -x '+/\* only here \*/' "$backport"/*/"$last.patch" &&
		! git -C "$repo" status --short | grep -v " backports/$BASE/"
}
check "refresh stores a change as an override, and nowhere else" stored_apart
git -C "$work" commit -q --allow-empty -m "Come last"
refuses "a commit that the series lacks" "'Come last' where the series has ''" m refresh
restore

override=$(grep -l ^Skip "$backport"/dumps/*.patch | head -n 1)
skip=$(grep -m 1 ^Skip "$override")
sed -i -E '1s/ [0-9a-f]{12}/ 000000000000/' "$override"
refuses "an override of a hunk that has changed" "no longer has" m tree
sed -i 1d "$override"
refuses "a hunk that does not apply is named" "^$(cut -d' ' -f1-3 <<<"$skip")" m tree
restore

touch "$backport/dumps/gone.patch"
refuses "an override of no patch" "gone.patch overrides no patch" m topics
restore
echo "omit dumps/gone.patch" >>"$backport/series"
refuses "omitting no patch" "omits patches/dumps/gone.patch" m topics
restore
refuses "an unknown base" "BASE is '5.4'; use .* or $BASE" m tree BASE=5.4
refuses "also where no kernel is needed" "BASE is '5.4'; use .* or $BASE" m topics BASE=5.4
