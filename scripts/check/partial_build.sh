# SPDX-License-Identifier: GPL-2.0
# Configure the checkout in $SOURCE, and build the parts that the series touches.
# shellcheck shell=bash
. "$SCRIPTS/check/sparse.sh"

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

# The words that these commits add to the kernel's RDMA code and that it never had
new_names() {
	local known
	known=$SOURCE/.build-words-$(git rev-parse base)
	words() { grep -oE '\w{6,}' | LC_ALL=C sort -u; }
	if [[ ! -e $known ]]; then
		git grep -hI '' base -- drivers/infiniband include | words >"$known.part"
		mv "$known.part" "$known"
	fi
	git diff -U0 base -- drivers/infiniband include | words | LC_ALL=C comm -23 - "$known"
}

# What modpost would say, without building the rest of the kernel: every name
# that the series brings must be defined, and exported if another module has it.
# The kernel also lacks the compiler's helpers for 64-bit division.
symbols_resolve() {
	# awk could not tell an empty first file from the second.
	{ echo && new_names; } >"$OBJ/new-names"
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
		}' "$OBJ/new-names" -
}

# build FROM: the core and our four providers with W=1, then sparse and kernel-doc on what
# changed after FROM. Elsewhere the series has a line or two, and only those files are built.
build() {
	local configured='^drivers/infiniband/(core|sw|hw/mlx5|hw/hns)/' changed objects=() object
	# Most of the other providers exist only for 64 bits.
	grep -qx CONFIG_64BIT=y "$OBJ/.config" || configured=^drivers/infiniband/
	# A prerequisite on 6.12 changes debugfs, whose files compile only with it.
	grep -qx CONFIG_DEBUG_FS=y "$OBJ/.config" || configured+='|^fs/debugfs/'
	mapfile -t changed < <(changed_objects "$1")
	for object in "${changed[@]}" drivers/infiniband/built-in.a; do rm -f "$OBJ/$object"; done
	long_step "Building drivers/infiniband with W=1" "$OBJ/build.log" \
		kmake W=1 cmd_checkdoc= drivers/infiniband/
	if grep -iA6 'warning:' "$OBJ/build.log"; then
		# An object that is up to date would not repeat its warnings.
		rm -r "$OBJ/drivers/infiniband"
		die "the compiler warned"
	fi
	symbols_resolve || die "it would not link"
	for object in "${changed[@]}"; do
		[[ $object =~ $configured && ! -e $OBJ/$object ]] || objects+=("$object")
	done
	((${#objects[@]} == 0)) || compile_strictly "$1" "${objects[@]}"
}

build_selftests() {
	# It may hold a helper that only later commits have.
	rm -f "$SOURCE/.build-selftests/librdma_test.a"
	long_step "Building the selftests" "$OBJ/selftests.log" make_selftests "$SOURCE" all
}

build_insight() {
	long_step "Building tools/rdma" "$OBJ/insight.log" make_insight "$SOURCE" "$SOURCE/.build-insight" ""
}

link_kernel() {
	long_step "Building and linking the whole kernel" "$OBJ/build.log" kmake vmlinux modules
	if grep -i 'warning:' "$OBJ/build.log"; then
		kmake -s clean
		die "the build warned"
	fi
}
