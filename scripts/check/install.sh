#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# install.sh [CONFIG]: build the packages, by default from Debian 13's own configuration, and
# install them as its users would.
. "$(dirname "$0")/../lib.sh"
. "$SCRIPTS/build/apt.sh"
. "$SCRIPTS/check/judge.sh"

cd "$ROOT"
begin_results check-install
packages=$results/packages

# Debian's has mlx5, mlx4 and mana already.
fetch_config() {
	suite_apt trixie update &&
		(cd "$results" && suite_apt trixie download linux-config-6.12 && dpkg-deb -x ./*.deb debian) &&
		xz -dc "$results"/debian/usr/src/*/config.amd64_none_cloud-amd64.xz >"$results/config" &&
		"$WORK_TREE/scripts/config" --file "$results/config" \
			-m INFINIBAND_EFA -m INFINIBAND_IPOIB -m RDMA_RXE -m RDMA_SIW
}

[[ -n ${1:-} ]] || long_step "Downloading Debian's cloud-amd64 configuration" "$results/fetch.log" fetch_config
"$SCRIPTS/package/deb.sh" "${1:-$results/config}" "$packages"

say "Installing them; the full output goes to $results"
[[ -n $BACKPORT ]] || echo "n/a  NVIDIA's driver: it does not compile on this base; use BASE=6.12"
judge install "$SCRIPTS/guest/inside/bin/run-tests" "tests/package/install.sh $packages"
end_results
