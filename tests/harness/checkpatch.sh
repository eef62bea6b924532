#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The lint of patches fails on each kind of finding, also on those that need the kernel's tree.
. "$(dirname "$0")/../lib.sh"

export TREE=$scratch/linux
mkdir -p "$TREE"/{Documentation,arch,drivers,fs,init,ipc,kernel,lib}
cd "$TREE"
git -C "$WORK_TREE" archive base COPYING CREDITS Kbuild LICENSES Makefile README include/linux/io.h \
	scripts/{checkpatch.pl,const_structs.checkpatch,spdxcheck.py,spdxexclude,spelling.txt} | tar -x
printf '%s\n' NEW $'S:\tMaintained' $'F:\tlib/' '' OLD $'S:\tOrphan / Obsolete' $'F:\tfs/' >MAINTAINERS
git init -q && git add -A && git commit -qm Base && git tag base

# add FILE LICENCE LINE
add() {
	git reset -q --hard base
	mkdir -p fs lib
	printf '%s\n' "// SPDX-License-Identifier: $2" "$3" >"$1"
	git add "$1" && git commit -qm "Add a file" -m "It is for a test."
}

lint() { add "$@" && "$SCRIPTS/check/lint-kernel.sh" checkpatch; }

lint_after_removal() {
	add "$@" && git rm -q "$1" && git commit -qm "Remove the file" -m "It was wrong." && mkdir -p fs lib &&
		"$SCRIPTS/check/lint-kernel.sh" checkpatch
}

# As when make test and make check-series run together: checkpatch.pl starts the other lint.
lint_beside_another() {
	add lib/a.c GPL-2.0 "int a;" && echo "int b;" >>lib/a.c && git commit -qam "Add a line" -m "It is one more." &&
		mv scripts/checkpatch.pl scripts/real.pl && install /dev/stdin scripts/checkpatch.pl <<-EOF &&
			#!/bin/sh
			mv scripts/real.pl scripts/checkpatch.pl
			"$SCRIPTS/check/lint-kernel.sh" checkpatch HEAD~ && exec scripts/checkpatch.pl "\$@"
		EOF
		"$SCRIPTS/check/lint-kernel.sh" checkpatch
}

echo 1..8
check "a clean patch" lint lib/a.c GPL-2.0 "int a;"
refuses "bad style" SPACING lint lib/a.c GPL-2.0 "int a=1;"
refuses "an arch header that has a generic one" INCLUDE_LINUX lint lib/a.c GPL-2.0 "#include <asm/io.h>"
refuses "an unknown licence" "Invalid License ID" lint lib/a.c GPL-9.0 "int a;"
refuses "an obsolete file" "fs/a.c is obsolete" lint fs/a.c GPL-2.0 "int a;"
refuses "a licence that a later patch takes back" "Invalid License ID" lint_after_removal lib/a.c GPL-9.0 "int a;"
refuses "an obsolete file that a later patch takes back" "fs/a.c is obsolete" lint_after_removal fs/a.c GPL-2.0 "int a;"
check "two lints of one tree at a time" lint_beside_another
