# SPDX-License-Identifier: GPL-2.0
# After exceptions.awk: pass commands through, but for the programs that it omits or
# moves to the mlx5 model. Names those that check less.

!NF { next }
{
	program = $0
	sub(/^\.\//, "", program)
}
!(program in action) { print; next }
action[program] == "on-mlx5" { print "on-mlx5 " $0; next }
action[program] == "narrows" { print; $0 = "a part of " $0 }
{ print "n/a  " $0 ": " reason[program] >"/dev/stderr" }
