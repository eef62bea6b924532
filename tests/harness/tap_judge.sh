#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# tap.awk must count every kind of bad run as a failure.
. "$(dirname "$0")/../lib.sh"

judged() {
	printf '#> %s\n%b' "${4:+$4 }./${3:-sample}" "$2" |
		awk -v totals="$scratch/totals" -v exceptions="$scratch/exceptions" \
			-f "$SCRIPTS/check/exceptions.awk" -f "$SCRIPTS/check/tap.awk"
	[[ $(<"$scratch/totals") == "$1" ]]
}

# With each kind of line end that an editor may save
printf '%b' 'omit    gone        nor such a feature\r' \
	'skips   excused a   there is no such device\r\n' \
	'narrows less        one case differs\n' \
	'on-mlx5 moved       only mlx5 has it' >"$scratch/exceptions"

filtered() {
	printf '%s\n' ./gone ./gone_too ./less ./moved 'on-mlx5 ./gone' |
		TEST_EXCEPTIONS=$scratch/exceptions on_this_base 2>"$scratch/said" |
		diff - <(printf '%s\n' ./gone_too ./less 'on-mlx5 ./moved' 'on-mlx5 ./gone') &&
		grep -x 'n/a  a part of ./less: one case differs' "$scratch/said" &&
		grep -x 'n/a  ./gone: nor such a feature' "$scratch/said"
}

echo 1..15
check "a listed skip" judged "1 0" '1..2\nok 1 a # SKIP why\nok 2 b\n#< 0 1\n' excused
check "also under a wrapper, and with arguments" \
	judged "1 0" '1..2\nok 1 a # SKIP why\nok 2 b\n#< 0 1\n' 'excused 60' wrapper
check "another skip of that program" judged "0 1" '1..2\nok 1 a # SKIP\nok 2 b # SKIP\n#< 0 1\n' excused
check "a listed case that runs" judged "1 1" '1..1\nok 1 a\n#< 0 1\n' excused
check "a listed case that fails" judged "0 2" '1..1\nnot ok 1 a\n#< 1 1\n' excused
check "a listed program is named, and left out or moved" filtered
check "a good run" judged "2 0" '1..2\nok 1\nok 2\n#< 0 1\n'
check "a failure" judged "1 1" '1..2\nok 1\nnot ok 2\n#< 1 1\n'
check "a skip" judged "0 1" '1..1\nok 1 # SKIP no device\n#< 0 1\n'
check "a short plan" judged "1 1" '1..2\nok 1\n#< 0 1\n'
check "no plan" judged "1 1" 'ok 1\n#< 0 1\n'
check "an empty plan" judged "0 1" '1..0\n#< 0 1\n'
check "a bad exit status" judged "1 1" '1..1\nok 1\n#< 2 1\n'
check "a program that never ends" judged "1 1" '1..1\nok 1\n'
check "a short nested plan" judged "1 1" '1..1\n    1..2\n    ok 1 a\nok 1 suite\n#< 0 1\n'
