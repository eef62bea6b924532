#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# check.sh NAME: run one of scripts/tests that "make test" leaves out.
. "$(dirname "$0")/lib.sh"
. "$SCRIPTS/judge.sh"

cd "$ROOT"
begin_results "check-$1"
say "Running scripts/tests/$1.sh; the full output goes to $results"
judge "$1" "$SCRIPTS/guest/bin/run-tests" "scripts/tests/$1.sh"
end_results
