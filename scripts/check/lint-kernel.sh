#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lint-kernel.sh checkpatch|compile|tool [FROM]: lint the commits after FROM.
. "$(dirname "$0")/../lib.sh"
. "$SCRIPTS/check/sparse.sh"

from=${2:-base}
cd "$WORK_TREE"

# For these two checks checkpatch starts a script on each file of each patch, which would take
# most of its time. So it gets a tree without scripts, and they are made once.
none_is_obsolete() {
	local obsolete touched
	mapfile -t obsolete < <(awk -v RS= '/\nS:[^\n]*[Oo]bsolete/' MAINTAINERS | sed -n 's/^F:\s*//p')
	touched=$(git log --format= --name-only "$from..HEAD" -- "${obsolete[@]}") &&
		! sed -n 's/.$/& is obsolete/p' <<<"$touched" | grep .
}

# licences_are_known PATCH...
# The script wants the Python that has the host's packages, and exits with 0 on a finding.
licences_are_known() {
	local findings tag
	findings=$(sed -n 's/^+\(\W*SPDX-License-Identifier:\)/\1/p' "$@" | sort -u | while read -r tag; do
		PATH=/usr/bin:$PATH scripts/spdxcheck.py - <<<"$tag" 2>&1 || echo "cannot check $tag"
	done) && ! grep . <<<"$findings"
}

checkpatch() {
	patches=$(mktemp -d)
	trap 'rm -rf "$patches"' EXIT
	local root=$patches/root
	git format-patch -q -o "$patches" "$from"
	none_is_obsolete || die "leave obsolete files alone"
	licences_are_known "$patches"/*.patch || die "spdxcheck.py failed"
	mkdir -p "$root/scripts"
	find "$WORK_TREE"/* -maxdepth 0 ! -name scripts -exec ln -st "$root" {} +
	# Only a human may sign off, and MAINTAINERS covers the new files already.
	# The base has no history to look a Fixes tag up in.
	# 6.12's wants an older form of Assisted-by, and strscpy() in user space too.
	find "$patches" -name '*.patch' -print0 | sort -z | xargs -0 -n12 -P"$JOBS" \
		scripts/checkpatch.pl --root="$root" --strict --quiet --show-types --no-signoff \
		--ignore "FILE_PATH_CHANGES,UNKNOWN_COMMIT_ID${BACKPORT:+,BAD_SIGN_OFF,STRCPY}"
}

compile() {
	local objects
	select_flavor debug
	configure_flavor debug
	mapfile -t objects < <(changed_objects "$from")
	((${#objects[@]} == 0)) || compile_strictly "$from" "${objects[@]}"
}

tool() {
	[[ -e tools/rdma/Makefile ]] || return 0
	select_flavor debug
	find_sparse
	long_step "Checking tools/rdma with sparse" "$OBJ/tool-sparse.log" \
		make_insight "$WORK_TREE" "$WORK_TREE/.build-insight" "" sparse CHECK="$SPARSE" \
		CHECKFLAGS="-gcc-base-dir $(gcc -print-file-name=) -nostdinc $(printf -- '-isystem %s ' \
			"$(gcc -print-file-name=include)" "$GUEST"/root/usr/include{/x86_64-linux-gnu,})"
}

"$1"
