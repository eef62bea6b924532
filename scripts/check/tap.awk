# SPDX-License-Identifier: GPL-2.0
# Judge the output of test programs, each between "#> NAME" and "#< STATUS".
# Prints a line a program, and "PASSED FAILED" to the file named by `totals`.
# A skip, a missing or short plan and a bad exit status each count as a failure.
# KUnit nests its cases, so plans are checked at every depth.
# After exceptions.awk, the cases that it lists must skip.

function excused(case_name) {
	if (!((program, case_name) in why_skips))
		return 0
	skipped[program, case_name]
	printf "%s", "n/a  " program " " case_name ": " why_skips[program, case_name] "\n"
	return 1
}

function check_exceptions(key, part) {
	for (key in why_skips)
		if (split(key, part, SUBSEP) && part[1] == program && !(key in skipped))
			fail(part[2] " is listed as a case that skips, and did not")
}

function fail(why) { bad++; print "FAIL " name ": " why }

function close_plans(from, depth) {
	for (depth in plan) {
		if (depth + 0 < from)
			continue
		if (seen[depth] + 0 != plan[depth] || !plan[depth])
			fail("planned " plan[depth] " tests, ran " seen[depth] + 0)
		delete plan[depth]
		delete seen[depth]
	}
}

function finish(status) {
	if (!(0 in plan))
		fail("no plan")
	close_plans(0)
	split("", seen)
	check_exceptions()
	if (status != 0 && !bad)
		fail("exit status " status)
	if (bad)
		printf "%s", output
	else
		# In one write: two guests share the terminal, and awk is unbuffered.
		printf "%s", "ok   " name ": " good " tests, " seconds " s\n"
	passed += good
	failed += bad
	name = ""
	fflush()
}

/^#> / {
	if (name != "")
		finish("missing")
	name = substr($0, 4)
	# The command may have a wrapper before it, and arguments.
	program = match(name, /\.\/[^ ]+/) ? substr(name, RSTART, RLENGTH) : name
	good = bad = 0
	output = ""
	next
}
/^#< / { seconds = $3; finish($2); next }
name == "" { print; next }
{
	output = output "     | " $0 "\n"
	match($0, /^ */)
	indent = RLENGTH
}
/^ *1\.\.[0-9]+/ { plan[indent] = substr($1, 4) + 0 }
/^ *(not )?ok / {
	nested = (indent + 4) in seen
	close_plans(indent + 1)
	delete seen[indent + 4]
	seen[indent]++
	if ($1 == "ok" && /# SKIP/ && excused($3))
		next
	if ($1 == "not" || toupper($0) ~ /# (SKIP|TODO|XFAIL)/)
		fail($0)
	else if (!nested)
		good++
}

END {
	if (name != "")
		finish("missing")
	print passed + 0, failed + 0 >totals
}
