#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# series.sh [CHECK...]: build the series commit by commit and topic by topic, and
# its tip in other configurations. docs/checks.md describes the checks.
. "$(dirname "$0")/../lib.sh"
. "$SCRIPTS/check/sparse.sh"

SOURCE=$BUILD/linux-check
tip=$(git -C "$WORK_TREE" rev-parse HEAD)
[[ -e $SOURCE/.git ]] || git -C "$WORK_TREE" worktree add -q -f --detach "$SOURCE" "$tip"
cd "$SOURCE"

# use_config DIRECTORY [SED_SCRIPT [OPTION...]]: an edited copy of our configuration.
# Options that lose a dependency are meant to drop out; each OPTION must hold.
use_config() {
	local option
	OBJ=$SOURCE/.build-$1
	mkdir -p "$OBJ"
	{
		common_config
		echo CONFIG_KUNIT=y
		series_options
	} | sed -E "${2:-}" >"$OBJ/wanted.config"
	KCONFIG_ALLCONFIG=$OBJ/wanted.config kmake -s allnoconfig
	for option in "${@:3}"; do
		[[ $(scripts/config --file "$OBJ/.config" -s "${option%=*}" | sed s/undef/n/) == "${option#*=}" ]] ||
			die "this configuration does not have $option"
	done
}

# The modules and the built-in code of drivers/infiniband, as now configured
rdma_objects() {
	cat "$OBJ/drivers/infiniband/modules.order"
	[[ ! -e $OBJ/drivers/infiniband/built-in.a ]] || echo drivers/infiniband/built-in.a
}

# Those of the series from the rest of the kernel, in the form of nm -A
outside_exports() {
	git diff -U0 base -- '*.c' ':!drivers/infiniband' |
		sed -nE 's/^\+EXPORT_SYMBOL\w*\((\w+).*/outside: r __export_symbol_\1/p'
}

# What modpost would say, without building the rest of the kernel: every name
# that the series brings must be defined, and exported if another module has it.
# The kernel also lacks the compiler's helpers for 64-bit division.
symbols_resolve() {
	{
		outside_exports
		rdma_objects | (cd "$OBJ" && xargs "${CROSS_COMPILE:-}nm" -A)
	} | awk '
		NR == FNR { ours[$0]; next }
		{ object = $1; sub(/:.*/, "", object) }
		$2 == "U" { needs[object, $3] }
		$2 ~ /[A-TV-Z]/ { defines[object, $3] }
		sub(/^__export_symbol_/, "", $3) { exported[$3] }
		END {
			for (need in needs) {
				split(need, part, SUBSEP)
				if ((part[2] in ours || part[2] ~ /^__u?(div|mod|divmod)di[34]$/) &&
				    !(need in defines || part[2] in exported)) {
					print part[1] ": undefined reference to " part[2]
					missing = 1
				}
			}
			exit missing
		}' "$BUILD/new-names" -
}

# The words that the series adds to the kernel's RDMA code and that it never had
list_new_names() {
	words() { git grep -hoE '\w{6,}' "$1" -- drivers/infiniband include | LC_ALL=C sort -u; }
	LC_ALL=C comm -13 <(words base) <(words "$tip") >"$BUILD/new-names"
}

# build FROM: the core and our four providers with W=1, then sparse on what changed
# after FROM. Elsewhere the series has a line or two, and only those files are built.
build() {
	local ours='^drivers/infiniband/(core|sw|hw/mlx5|hw/hns)/' changed objects=() object
	mapfile -t changed < <(changed_objects "$1")
	for object in "${changed[@]}" drivers/infiniband/built-in.a; do rm -f "$OBJ/$object"; done
	long_step "Building drivers/infiniband with W=1" "$OBJ/build.log" \
		kmake W=1 drivers/infiniband/
	! grep -iA6 'warning:' "$OBJ/build.log" || die "the compiler warned"
	symbols_resolve || die "it would not link"
	for object in "${changed[@]}"; do
		[[ $object =~ $ours && ! -e $OBJ/$object ]] || objects+=("$object")
	done
	((${#objects[@]} == 0)) || compile_strictly "$1" "${objects[@]}"
}

series_py() { python3 -B "$SCRIPTS/series/series.py" "$@"; }
changes() { ! git diff --quiet HEAD~ -- "$@"; }

commits() {
	local commit
	"$SCRIPTS/check/lint-kernel.sh" checkpatch
	git checkout -q --detach base
	use_config commits
	for commit in $(git rev-list --reverse "base..$tip"); do
		git checkout -q --detach "$commit"
		say "$(git log -1 --format=%s)"
		if changes '*Kconfig'; then use_config commits; fi
		if changes ':!Documentation' ':!tools' ':!MAINTAINERS'; then build HEAD~; fi
		if changes tools/rdma && [[ -e tools/rdma/Makefile ]]; then
			long_step "Building tools/rdma" "$OBJ/insight.log" make_insight "$SOURCE" "$SOURCE/.build-insight" ""
		fi
		if changes include/uapi tools/testing/selftests; then
			long_step "Building the selftests" "$OBJ/selftests.log" make_selftests "$SOURCE" all
		fi
	done
}

# Each topic on the base, with only what it requires
topics() {
	local topic
	for topic in $(series_py topics --names); do
		say "Topic: $topic"
		git checkout -q --detach "$(TOPIC=$topic series_py tip)"
		use_config commits
		build base
		long_step "Building the selftests" "$OBJ/selftests.log" make_selftests "$SOURCE" all
	done
}

variant() {
	use_config "$@"
	build base
}

each_off() {
	local option
	for option in $(series_options '' | sed 's/^CONFIG_//; s/=.*//'); do
		say "Without $option"
		use_config commits "s/^(CONFIG_$option)=.*/\\1=n/" "$option=n"
		# Only the files that test the option are rebuilt.
		build HEAD
	done
}

# The plain flavour built in. Without W=1, so that ccache has most of it.
link() {
	use_config link '/KUNIT/d; s/=m$/=y/' INFINIBAND=y INFINIBAND_PEER_MEM=y
	long_step "Building and linking the whole kernel" "$OBJ/build.log" kmake vmlinux modules
	! grep -i 'warning:' "$OBJ/build.log" || die "the build warned"
}

abi() {
	local validator=(python3 tools/docs/get_abi.py)
	[[ -e ${validator[1]} ]] || validator=(perl scripts/get_abi.pl)
	"${validator[@]}" validate >"$BUILD/abi.log" 2>&1
	! grep -F "$(git diff --name-only base -- Documentation/ABI)" "$BUILD/abi.log" ||
		die "the ABI files do not validate"
}

docs() {
	local page
	OBJ=$SOURCE/.build-docs
	# Sphinx repeats no warning for a page that it has read before.
	rm -rf "$OBJ"
	mkdir "$OBJ"
	PATH=/usr/bin:$PATH long_step "Building the documentation" "$OBJ/build.log" \
		kmake SPHINXDIRS="infiniband driver-api/rdma" htmldocs
	! grep -F "$(git diff --name-only --diff-filter=A base)" "$OBJ/build.log" |
		grep -E 'WARNING|ERROR|CRITICAL' || die "Sphinx warned"
	for page in $(git diff --name-only --diff-filter=A base -- 'Documentation/*.rst'); do
		[[ -s $OBJ/Documentation/output/$(sed 's/^Documentation.//; s/rst$/html/' <<<"$page") ]] ||
			die "Sphinx did not build $page"
	done
}

(($#)) || set -- abi docs commits topics modules each-off no-odp no-user-access no-debugfs built-in link i386 arm64
"$SCRIPTS/guest/image.sh"
list_new_names
for check; do
	say "Check: $check"
	git checkout -q --detach "$tip"
	case $check in
	abi | docs | commits | topics | link) "$check" ;;
	modules) variant commits '' INFINIBAND=m ;;
	each-off) each_off ;;
	options-off)
		variant commits '/PEER_MEM|INFINIBAND.*_DEBUGFS|HNS_MODEL|KUNIT/d' \
			INFINIBAND_PEER_MEM=n INFINIBAND_ADDR_TRANS_DEBUGFS=n INFINIBAND_VERBS_DEBUGFS=n
		;;
	no-debugfs) variant minimal '/DEBUG_FS|FTRACE|TRACERS/d' DEBUG_FS=n INFINIBAND_PEER_MEM=y ;;
	no-odp) variant commits /ON_DEMAND/d INFINIBAND_ON_DEMAND_PAGING=n INFINIBAND_USER_ACCESS=m ;;
	no-user-access) variant commits /USER_ACCESS/d INFINIBAND_USER_ACCESS=n ;;
	minimal)
		variant minimal '/DEBUG_FS|FTRACE|TRACERS|ON_DEMAND|USER_ACCESS/d' \
			DEBUG_FS=n INFINIBAND_USER_ACCESS=n INFINIBAND_ON_DEMAND_PAGING=n
		;;
	built-in) variant built-in 's/=m$/=y/' INFINIBAND=y INFINIBAND_PEER_MEM=y ;;
	i386) ARCH=i386 variant i386 /64BIT/d X86_32=y INFINIBAND_PEER_MEM=y ;;
	arm64) ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- variant arm64 '' ARM64=y INFINIBAND_HNS_HIP08=m ;;
	*) die "there is no check '$check'" ;;
	esac
	echo "ok   $check"
done
