#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# check-series.sh [CHECK...]: compile the series commit by commit, and its tip
# in other configurations. Only the C files that the series touches are built.
. "$(dirname "$0")/lib.sh"
. "$SCRIPTS/sparse.sh"

SOURCE=$BUILD/linux-check
tip=$(git -C "$WORK_TREE" rev-parse HEAD)
[[ -e $SOURCE/.git ]] || git -C "$WORK_TREE" worktree add -q -f --detach "$SOURCE" "$tip"
cd "$SOURCE"

# use_config NAME [SED_SCRIPT [OPTION...]]: an edited copy of our configuration.
# Options that lose a dependency are meant to drop out; each OPTION must hold.
use_config() {
	local option
	OBJ=$SOURCE/.build-$1
	mkdir -p "$OBJ"
	{
		cat "$SCRIPTS/config/base.config"
		echo CONFIG_KUNIT=y
		series_options ""
	} | sed -E "${2:-}" >"$OBJ/wanted.config"
	KCONFIG_ALLCONFIG=$OBJ/wanted.config kmake -s allnoconfig
	for option in "${@:3}"; do
		[[ $(scripts/config --file "$OBJ/.config" -s "${option%=*}" | sed s/undef/n/) == "${option#*=}" ]] ||
			die "the configuration '$1' does not have $option"
	done
}

# Of the C files changed since $1, the objects that this configuration builds
configured_objects() {
	local file dir
	git diff --name-only "$1" -- 'drivers/*.c' 'mm/*.c' | while read -r file; do
		dir=${file%/*}
		dir=${dir%/tests}
		file=${file#"$dir"/}
		# shellcheck disable=SC2016
		make -s -f "$OBJ/.config" -f "$dir/Makefile" --eval \
			'list: ; @echo $(foreach o,$(obj-y) $(obj-m),$o $($(o:.o=-y)) $($(o:.o=-objs)))' list |
			grep -qwF "${file%.c}.o" && echo "$dir/${file%.c}.o"
	done || true
}

compile_since() {
	local objects
	mapfile -t objects < <(configured_objects "$1")
	((${#objects[@]} == 0)) || compile_strictly "$1" "${objects[@]}"
}

commits() {
	local commit
	for commit in $(git rev-list --reverse "base..$tip" -- drivers include mm); do
		git checkout -q --detach "$commit"
		say "$(git log -1 --format=%s)"
		use_config commits
		compile_since HEAD~
	done
}

variant() {
	say "Configuration: $1"
	git checkout -q --detach "$tip"
	use_config "$@"
	compile_since base
}

(($#)) || set -- abi options-off minimal built-in i386 arm64 commits
for check; do
	case $check in
	commits) commits ;;
	options-off)
		variant "$check" '/PEER_MEM|TRANS_DEBUGFS|HNS_MODEL|KUNIT/d' \
			INFINIBAND_PEER_MEM=n INFINIBAND_ADDR_TRANS_DEBUGFS=n
		;;
	minimal)
		variant "$check" '/DEBUG_FS|FTRACE|TRACERS|ON_DEMAND|USER_ACCESS/d' \
			DEBUG_FS=n INFINIBAND_USER_ACCESS=n INFINIBAND_ON_DEMAND_PAGING=n
		;;
	built-in) variant "$check" 's/=m$/=y/' INFINIBAND=y INFINIBAND_PEER_MEM=y ;;
	i386) ARCH=i386 variant "$check" /64BIT/d X86_32=y INFINIBAND_PEER_MEM=y ;;
	arm64) ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- variant "$check" '' ARM64=y INFINIBAND_HNS_HIP08=m ;;
	abi)
		git checkout -q --detach "$tip"
		ours=$(git diff --name-only base -- Documentation/ABI)
		python3 tools/docs/get_abi.py validate >"$BUILD/abi.log" 2>&1
		! grep -F "$ours" "$BUILD/abi.log" || die "the ABI files do not validate"
		;;
	*) die "there is no check '$check'" ;;
	esac
	echo "ok   $check"
done
