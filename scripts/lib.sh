# SPDX-License-Identifier: GPL-2.0
# Paths and helpers that every script shares.
# shellcheck shell=bash disable=SC2034
set -euo pipefail
shopt -s inherit_errexit

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
SCRIPTS=$ROOT/scripts
TESTS=$ROOT/tests
CACHE=$(realpath -m "${CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/rdma-insight}")

say() { printf '== %s\n' "$*" >&2; }
die() { printf 'error: %s\n' "$*" >&2; exit 1; }
short_hash() { sha256sum | cut -c1-12; }

# kbuild passes paths through make and the shell unquoted.
suits_kbuild() { [[ ${1//[\/._+@-]/} != *[[:space:][:punct:]]* ]]; }
suits_kbuild "$CACHE" ||
	die "the kernel cannot be built with '$CACHE'; set CACHE_DIR= to a path without spaces or punctuation"
if [[ ! -e $ROOT/build && ! -L $ROOT/build ]] && ! suits_kbuild "$(realpath "$ROOT")"; then
	ln -s "$CACHE/build-$(short_hash <<<"$ROOT$(stat -c %i.%w "$ROOT")")" "$ROOT/build"
	say "The kernel cannot be built below this path, so build is a link to $(readlink "$ROOT/build")"
fi
BUILD=$(realpath -m "$ROOT/build")

# BASE= names a line of releases. One that is not the series' own has a backport, and its own
# directory below build.
base_in() { awk '$1 == "base" { print $2 }' "$1"; }
BASE_RELEASE=$(base_in "$ROOT/patches/series")
BACKPORT=
if [[ ${BASE:-${BASE_RELEASE%.*}} != "${BASE_RELEASE%.*}" ]]; then
	BACKPORT=$ROOT/backports/$BASE
	[[ $BASE != */* && -e $BACKPORT/series ]] ||
		die "BASE is '$BASE'; use ${BASE_RELEASE%.*} or $(cd "$ROOT/backports" && echo *)"
	BASE_RELEASE=$(base_in "$BACKPORT/series")
	BUILD+=/$BASE
fi
TEST_EXCEPTIONS=${BACKPORT:+$BACKPORT/tests}

# Filters commands, one a line, by what this base's list says of their programs.
on_this_base() {
	awk -v exceptions="$TEST_EXCEPTIONS" -f "$SCRIPTS/check/exceptions.awk" -f "$SCRIPTS/check/on_this_base.awk"
}

# TREE= names another checkout of the work tree, which is built as it stands.
WORK_TREE=${TREE:-$BUILD/linux}
STOCK_TREE=$BUILD/linux-stock
# GUEST_PACKAGES= names more packages, and makes an image of its own.
guest_packages() { cat "$SCRIPTS/guest/packages" - <<<"${GUEST_PACKAGES:-}"; }
GUEST=$CACHE/guest-$(guest_packages | cat "$SCRIPTS/guest/image.sh" - | short_hash)
JOBS=${JOBS:-$(nproc)}
PATH=$PATH:/usr/sbin:/sbin
mkdir -p "$BUILD" "$CACHE"

# Our own make's variables and job server are not for the kernel's.
unset MAKEFLAGS MAKELEVEL MFLAGS MAKEOVERRIDES

# long_step TITLE LOG COMMAND...: log the output, and show that it is alive.
long_step() {
	local title=$1 log=$2 began=$SECONDS ticker status=0
	shift 2
	say "$title"
	: >"$log"
	(
		while sleep 1 && kill -0 $$ 2>/dev/null; do
			((++ticks % 30)) || printf '   %4d s  %.90s\n' $((SECONDS - began)) "$(tail -n 1 "$log")" >&2
		done
	) >/dev/null &
	ticker=$!
	"$@" >"$log" 2>&1 || status=$?
	kill "$ticker" 2>/dev/null || true
	wait "$ticker" 2>/dev/null || true
	if ((status)); then
		grep -E -A4 'error|ERROR|\*\*\*' "$log" | head -n 80 >&2 || tail -n 20 "$log" >&2
		die "failed: $title (see $log)"
	fi
	printf '   %4d s  done\n' $((SECONDS - began)) >&2
}
ticks=0

# Sets SOURCE and OBJ. Objects go directly below the source, so that compiler
# paths are relative and ccache serves every clone and the unpatched twin.
select_flavor() {
	case $1 in
	plain | debug) SOURCE=$WORK_TREE ;;
	stock | stock-debug) SOURCE=$STOCK_TREE ;;
	*) die "FLAVOR is '$1'; use plain, debug, stock or stock-debug" ;;
	esac
	OBJ=$SOURCE/.build-$1
	# The lint's objects then serve the build. It runs kernel-doc where it matters.
	[[ $1 != debug ]] || flavor_flags=(W=1 cmd_checkdoc=)
	# ccache then preprocesses a new file only once, but shares nothing between configurations.
	[[ $1 != debug ]] || export CCACHE_DEPEND=1
}
flavor_flags=()

common_config() { cat "$SCRIPTS/build/config/base.config" ${BACKPORT:+"$BACKPORT/config"}; }

# Configure the selected flavour, $1.
configure_flavor() {
	mkdir -p "$OBJ"
	{
		common_config
		[[ $1 != *debug ]] || cat "$SCRIPTS/build/config/debug.config"
		echo "CONFIG_LOCALVERSION=\"-$1\""
		case $1 in
		plain) series_options KUNIT ;;
		debug) series_options ;;
		esac
	} >"$OBJ/wanted.config"
	configure "$OBJ/wanted.config" allnoconfig
}

# What only boots the guest and serves its files gets no object of ours to
# misuse. Without the sanitizers it builds and runs in much less time.
unsanitized="arch/x86% block init ipc crypto kernel/bpf kernel/irq kernel/printk kernel/trace"
unsanitized+=" fs/9p fs/ext2 fs/iomap fs/netfs fs/proc net/9p net/devlink net/ethtool"
unsanitized+=" drivers/acpi% drivers/block drivers/char drivers/pnp% drivers/tty% drivers/virtio"

# No flavour needs pahole, and installing it would rebuild them all.
kmake() {
	local -x KASAN_SANITIZE="\$(if \$(filter $unsanitized,\$(obj)),n)"
	local -x UBSAN_SANITIZE=$KASAN_SANITIZE

	CCACHE_DIR=$CACHE/ccache CCACHE_MAXSIZE=10G CCACHE_NOHASHDIR=1 \
		KBUILD_BUILD_TIMESTAMP=1970-01-01 KBUILD_BUILD_VERSION=1 \
		KBUILD_BUILD_USER=builder KBUILD_BUILD_HOST=builder \
		make -C "$SOURCE" O="$OBJ" CC="ccache ${CROSS_COMPILE:-}gcc" \
		LOCALVERSION= PAHOLE="${PAHOLE:-false}" -j"$JOBS" "$@"
}

# The options that the series adds, switched on. $1 filters them by name.
series_options() {
	git -C "$WORK_TREE" diff -U0 base -- 'drivers/infiniband/*Kconfig' | awk '
		/^\+config / { name = $2 }
		/^\+\t(bool|tristate) "/ { print "CONFIG_" name "=" ($2 == "bool" ? "y" : "m") }' |
		{ grep -Ev "${1:-^$}" || true; }
}

# configure FRAGMENT KCONFIG_TARGET: fails if Kconfig drops a wanted option.
configure() {
	local dropped
	KCONFIG_ALLCONFIG=$1 kmake -s "$2"
	dropped=$(grep '^CONFIG_' "$1" | sed -E 's/^(.*)=n$/# \1 is not set/' |
		grep -vxFf "$OBJ/.config" || true)
	[[ -z $dropped ]] || die "Kconfig dropped these options:"$'\n'"$dropped"
}

# Compile against the guest's libraries, whatever the host has.
guest_cflags() {
	local lib=$GUEST/root/usr/lib/x86_64-linux-gnu
	echo "--sysroot=$GUEST/root -B$lib -L$lib -Wl,-rpath-link,$lib"
}

# make_insight TREE OUTPUT CFLAGS ARGUMENT...: tools/rdma, for the guest
make_insight() {
	mkdir -p "$2"
	PKG_CONFIG_SYSROOT_DIR=$GUEST/root PKG_CONFIG_LIBDIR=$GUEST/root/usr/lib/x86_64-linux-gnu/pkgconfig \
		make -C "$1/tools/rdma" -j"$JOBS" O="$2" EXTRA_CFLAGS="$(guest_cflags) -Werror $3" "${@:4}"
}

# make_selftests TREE ARGUMENT...
make_selftests() {
	local out=$1/.build-selftests
	mkdir -p "$out/usr"
	make -C "$1" O="$out" -j"$JOBS" headers &&
		make -C "$1/tools/testing/selftests/rdma" -j"$JOBS" OUTPUT="$out" \
			KHDR_INCLUDES="-isystem $out/usr/include" \
			USERCFLAGS="$(guest_cflags) -Werror" "${@:2}"
}
