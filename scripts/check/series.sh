#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# series.sh [CHECK...]: build the series commit by commit and topic by topic, and
# its tip in other configurations. docs/checks.md describes the checks.
. "$(dirname "$0")/../lib.sh"
. "$SCRIPTS/check/partial_build.sh"
. "$SCRIPTS/check/attempt.sh"

SOURCE=$BUILD/linux-check
tip=$(git -C "$WORK_TREE" rev-parse HEAD)
[[ -e $SOURCE/.git ]] || git -C "$WORK_TREE" worktree add -q -f --detach "$SOURCE" "$tip"
cd "$SOURCE"

series_py() { python3 -B "$SCRIPTS/series/series.py" "$@"; }
changes() { ! git diff --quiet HEAD~ -- "$@"; }

# Each of these prints all that the result of a build depends on.
toolchain() {
	echo "$GUEST ${SPARSE:-}"
	gcc --version
	cat "$SCRIPTS"/{lib.sh,check/{partial_build,sparse}.sh}
}
kernel_at() { git ls-tree "$1" | grep -Ev $'\t(Documentation|MAINTAINERS|tools)$'; }
kernel_inputs() { toolchain && cat "$OBJ/.config" && kernel_at HEAD && kernel_at "$1"; }
program_inputs() { toolchain && git rev-parse base HEAD:include/uapi "HEAD:$1"; }

# These four take the title of a failure first.
# Most compiles here miss the cache, and without depend mode a miss preprocesses twice.
check_kernel() { CCACHE_DEPEND=1 attempt "$1" "$(kernel_inputs "$2")" build "$2"; }
check_link() { attempt "$1" "$(kernel_inputs HEAD)" link_kernel; }
check_selftests() { attempt "$1, the selftests" "$(program_inputs tools/testing/selftests)" build_selftests; }
check_insight() { attempt "$1, tools/rdma" "$(program_inputs tools/rdma)" build_insight; }

commits() {
	local commit subject
	attempt checkpatch "$tip $(<"$SCRIPTS/check/lint-kernel.sh")" "$SCRIPTS/check/lint-kernel.sh" checkpatch
	git checkout -q --detach base
	use_config commits
	for commit in $(git rev-list --reverse "base..$tip"); do
		git checkout -q --detach "$commit"
		subject=$(git log -1 --format=%s)
		say "$subject"
		if changes '*Kconfig'; then use_config commits; fi
		if changes ':!Documentation' ':!tools' ':!MAINTAINERS'; then check_kernel "$subject" HEAD~; fi
		if changes tools/rdma && [[ -e tools/rdma/Makefile ]]; then check_insight "$subject"; fi
		if changes include/uapi tools/testing/selftests; then check_selftests "$subject"; fi
	done
}

# Each topic on the base, with only what it requires
topics() {
	local topic patches table
	table=$(series_py topics | tail -n +2)
	while read -r -u 3 topic patches _; do
		say "Topic: $topic"
		git checkout -q --detach "$(TOPIC=$topic series_py tip)"
		use_config commits
		check_kernel "topic $topic" "HEAD~$patches"
		check_selftests "topic $topic"
	done 3<<<"$table"
}

variant() {
	use_config "$@"
	check_kernel "$check" base
}

each_off() {
	local option
	for option in $(series_options '' | sed 's/^CONFIG_//; s/=.*//'); do
		say "Without $option"
		use_config commits "s/^(CONFIG_$option)=.*/\\1=n/" "$option=n"
		# Only the files that test the option are rebuilt.
		check_kernel "without $option" HEAD
	done
}

# The plain flavour built in. Without W=1, so that ccache has most of it.
link() {
	use_config link '/KUNIT/d; s/=m$/=y/' INFINIBAND=y INFINIBAND_PEER_MEM=y
	check_link link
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
begin_attempts "$SOURCE/.build-passed"
for check; do
	began=$SECONDS failed_before=${#failures[@]}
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
	((${#failures[@]} > failed_before)) || echo "ok   $check: $((SECONDS - began)) s"
done
end_attempts
