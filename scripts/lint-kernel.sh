#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lint-kernel.sh checkpatch|compile [FROM]: lint the commits after FROM.
. "$(dirname "$0")/lib.sh"
. "$SCRIPTS/sparse.sh"

from=${2:-base}
cd "$WORK_TREE"

checkpatch() {
	local patches=$WORK_TREE/.build-checkpatch
	rm -rf "$patches"
	git format-patch -q -o "$patches" "$from"
	# Only a human may sign off, and MAINTAINERS covers the new files already.
	# Its SPDX check wants the Python that has the host's packages.
	find "$patches" -name '*.patch' -print0 | sort -z | PATH=/usr/bin:$PATH xargs -0 -n4 -P"$JOBS" \
		scripts/checkpatch.pl --strict --quiet --show-types --no-signoff \
		--ignore FILE_PATH_CHANGES
}

compile() {
	local objects
	SOURCE=$WORK_TREE OBJ=$WORK_TREE/.build-lint
	mkdir -p "$OBJ"
	lint_config >"$OBJ/wanted.config"
	configure "$OBJ/wanted.config" allnoconfig
	mapfile -t objects < <(changed_objects "$from")
	compile_strictly "$from" "${objects[@]}"
}

"$1"
