# SPDX-License-Identifier: GPL-2.0
# Read a base's list of tests, the file named by `exceptions`, for the program that
# follows this one. docs/backport.md has its form.

function after_words(count, text) {
	text = $0
	while (count--)
		sub(/^[ \t]*[^ \t]+[ \t]*/, "", text)
	return text
}

BEGIN {
	RS = "[\r\n]+"
	while (exceptions != "" && (getline <exceptions) > 0)
		if ($1 == "skips") {
			why_skips["./" $2, $3] = after_words(3)
		} else if ($1 ~ /^(omit|on-mlx5|narrows)$/) {
			action[$2] = $1
			reason[$2] = after_words(2)
		}
	RS = "\n"
}
