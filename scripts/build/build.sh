#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Build one flavour, and lay out in $OBJ/payload what its guest needs.
. "$(dirname "$0")/../lib.sh"

flavor=$1
select_flavor "$flavor"
payload=$OBJ/payload
# RDMA is all modules, and the lint compiles the few files of vmlinux that the series edits.
# The rest takes a tenth less time without the bookkeeping for warnings.
[[ $flavor != debug ]] || flavor_flags+=(CFLAGS_KERNEL="-w -ftrack-macro-expansion=0")

check_out_stock() {
	if [[ -e $STOCK_TREE/.git && -e $STOCK_TREE/.build-checked-out ]]; then
		git -C "$STOCK_TREE" checkout -q --detach base
		return
	fi
	say "Checking out the unpatched kernel"
	rm -rf "$STOCK_TREE"
	git -C "$WORK_TREE" worktree add -q -f --detach "$STOCK_TREE" base
	touch "$STOCK_TREE/.build-checked-out"
}

# build_outside NAME: a module of tests/, against this kernel.
build_outside() {
	rsync -a "$TESTS/$1/" "$OBJ/$1"
	kmake M="$OBJ/$1" W=1 KCFLAGS=-Werror modules
}

install_modules() {
	local modules
	modules=$payload/lib/modules/$(<"$OBJ/include/config/kernel.release")
	mkdir -p "$modules/kernel"
	sed 's/\.o$/.ko/' "$OBJ/modules.order" |
		rsync -a --files-from=- "$OBJ" "$modules/kernel"
	sed 's|^|kernel/|; s/\.o$/.ko/' "$OBJ/modules.order" >"$modules/modules.order"
	cp "$OBJ"/modules.builtin{,.modinfo} "$modules"
	build_outside mlx5-model && build_outside dmabuf-exporter &&
		install -D -t "$modules/extra" "$OBJ"/{mlx5-model,dmabuf-exporter}/*.ko || return
	depmod -b "$payload" "${modules##*/}"
}

# The series' tests, also for a stock kernel: that shows which of them it fails.
install_selftests() {
	local tests=$WORK_TREE/tools/testing/selftests
	make_selftests "$WORK_TREE" INSTALL_PATH="$payload/selftests/rdma" install &&
		cp -r "$tests/kselftest" "$payload/selftests" &&
		install -D -t "$payload/selftests/net" "$tests/net/lib.sh"
}

# They use helpers of most topics.
install_mlx5_tests() {
	local out=$WORK_TREE/.build-selftests/mlx5
	[[ -z ${TOPIC:-} ]] || return 0
	mkdir -p "$out"
	make -C "$out" -j"$JOBS" -f "$TESTS/mlx5/Makefile" TREE="$WORK_TREE" USERCFLAGS="$(guest_cflags)" &&
		install -t "$payload/selftests/rdma" "$out"/*_{test,job} "$TESTS"/mlx5/*.sh
}

install_insight() {
	[[ -e $WORK_TREE/tools/rdma/Makefile ]] || return 0
	make_insight "$WORK_TREE" "$WORK_TREE/.build-insight" "" DESTDIR="$payload" prefix=/usr install
}

install_outside_client() {
	[[ -e $SOURCE/include/rdma/peer_mem.h ]] || return 0
	build_outside outside-client &&
		install -D -t "$payload/outside" "$OBJ"/outside-client/{*.ko,check.sh} &&
		cp "$OBJ/Module.symvers" "$payload/outside/Module.symvers.kernel"
}

lay_out_payload() {
	rm -rf "$payload"
	mkdir -p "$payload"
	objcopy -O binary -j .notes "$OBJ/vmlinux" "$payload/notes" &&
		install_modules && install_selftests && install_mlx5_tests && install_insight &&
		install_outside_client
}

"$SCRIPTS/guest/image.sh"
[[ $flavor != stock* ]] || check_out_stock
mkdir -p "$OBJ"

# Asking kbuild whether anything changed takes longer than the demo.
inputs=$({
	echo "$GUEST ${TOPIC:-}"
	gcc --version
	git -C "$WORK_TREE" rev-parse base 'HEAD^{tree}'
	git -C "$WORK_TREE" diff HEAD
	git -C "$WORK_TREE" ls-files -oz drivers/infiniband include/rdma tools/{rdma,testing/selftests/rdma} |
		(cd "$WORK_TREE" && xargs -0r cat)
	find "$SCRIPTS"/{build,lib.sh} "$TESTS"/{outside-client,mlx5,mlx5-model,dmabuf-exporter} -type f -print0 |
		sort -z | xargs -0 cat
} | sha256sum)

if [[ $inputs != "$(cat "$OBJ/inputs" 2>/dev/null)" ]]; then
	rm -f "$OBJ/inputs"
	configure_flavor "$flavor"
	long_step "Building the $flavor kernel (cold, 10 to 25 minutes on two cores)" \
		"$OBJ/build.log" kmake "${flavor_flags[@]}" bzImage modules
	long_step "Building the tests" "$OBJ/payload.log" lay_out_payload
	echo "$inputs" >"$OBJ/inputs"
fi
rsync -a --delete "$SCRIPTS/guest/inside/" "$payload/guest"
