# SPDX-License-Identifier: GPL-2.0
# docs/workflow.md describes the targets and their variables.

FLAVOR ?= plain
SERIES := python3 -B scripts/series.py

# The guest's shell gets CMD as typed: make must not expand a $ in it.
override CMD := $(value CMD)
export CMD

.NOTPARALLEL:
.PHONY: help demo test vm shell tree refresh series apply bench check-series regression soak deb \
	check-deb iproute2 check-iproute2 build-tools

help:
	@sed -n 's/^## //p' Makefile

## make demo       boot the patched kernel, make traffic, print the four views
demo: build-tools tree
	@scripts/build.sh $(FLAVOR)
	@scripts/vm.sh $(FLAVOR) demo

## make test       lint, then KUnit, the selftests and the demo on the debug kernel
test: build-tools tree
	@scripts/deps.sh lint
	@scripts/test.sh

## make vm CMD=..  run a command as root in a fresh guest
vm: build-tools tree
	@test -n "$$CMD" || { echo "error: give a command: make vm CMD='rdma link'" >&2; exit 1; }
	@scripts/build.sh $(FLAVOR)
	@scripts/vm.sh $(FLAVOR) "$$CMD"

## make shell      the same guest, interactive
shell: build-tools tree
	@scripts/build.sh $(FLAVOR)
	@scripts/vm.sh $(FLAVOR)

## make tree       the series as git commits in build/linux
tree:
	@scripts/deps.sh source
	@scripts/source.sh
	@$(SERIES) tree

## make refresh    store the commits of build/linux in this repository
refresh:
	@$(SERIES) refresh

## make series     patches for git am, and a cover letter, in build/series
series: tree
	@$(SERIES) series

## make apply KERNEL_SRC=dir   commit the series onto your own kernel tree
apply:
	@scripts/deps.sh source
	@$(SERIES) apply "$$KERNEL_SRC"

## make bench      instructions on the stock and the patched kernel
bench: build-tools tree
	@scripts/build.sh plain
	@scripts/build.sh stock
	@scripts/bench.sh $(BENCH)

## make check-series   build each commit, the tip in other configurations, and the docs
check-series: build-tools tree
	@scripts/deps.sh lint cross docs
	@scripts/check-series.sh $(CHECKS)

## make regression rdma-core's tests and the kernel's own, on stock and patched
regression: build-tools tree
	@scripts/build.sh plain
	@scripts/build.sh stock
	@scripts/regression.sh

## make soak       20 minutes of everything at once, on the debug kernel
soak: build-tools tree
	@scripts/build.sh debug
	@scripts/soak.sh

## make deb CONFIG=file   kernel image and headers packages, in build/deb
deb: build-tools tree
	@scripts/deps.sh deb
	@scripts/deb.sh "$$CONFIG"

## make check-deb  install such packages in a guest, boot and use them
check-deb: build-tools tree
	@scripts/deps.sh deb
	@scripts/build.sh plain
	@scripts/check.sh deb

## make iproute2   an rdma tool whose JSON keeps 64 bits, in build/iproute2
iproute2: build-tools
	@scripts/deps.sh iproute2
	@scripts/iproute2.sh
	@echo build/iproute2/rdma

## make check-iproute2   compare it with the unpatched one, in a guest
check-iproute2: iproute2 tree
	@scripts/build.sh plain
	@scripts/check.sh iproute2

build-tools:
	@scripts/deps.sh source build
