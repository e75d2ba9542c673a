#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Usage: block_list.sh [FILE] >block_list.h
# Makes the table of block_list.c from IPv4 addresses and networks, such as 192.0.2.1 and
# 198.51.100.0/24. A line has one of them, or none, and may end in a comment after "#" or ";".
set -e
export LC_ALL=C

ranges=$(cat -- "${1:--}")
ranges=$(printf '%s\n' "$ranges" | awk '
	function refuse(reason) {
		printf "block_list.sh: line %d: %s\n", NR, reason >"/dev/stderr"
		exit 1
	}
	{ sub(/^\357\273\277/, ""); sub(/[#;].*/, ""); gsub(/\r/, " ") }
	NF {
		if (NF > 1 || $1 !~ /^[0-9]+\.[0-9]+\.[0-9]+\.[0-9]+(\/[0-9]+)?$/)
			refuse("not one IPv4 address or network")
		bits = split($1, parts, "[./]") == 5 ? parts[5] + 0 : 32
		first = 0
		for (i = 1; i <= 4; i++) {
			if (parts[i] ~ /^0./)
				refuse("a number with a leading 0 may be decimal or octal")
			if (parts[i] + 0 > 255)
				refuse("a number is above 255")
			first = first * 256 + parts[i]
		}
		if (bits > 32)
			refuse("the prefix is longer than 32 bits")
		for (size = 1; bits < 32; bits++)
			size *= 2
		if (first % size)
			refuse("the address has bits set beyond its prefix")
		printf "%.0f %.0f\n", first, first + size - 1
	}')
if [ -z "$ranges" ]; then
	echo 'block_list.sh: the list is empty' >&2
	exit 1
fi

# Ranges that overlap or touch become one.
echo "$ranges" | sort -n | awk '
	function flush() { printf "\t{ %.0fU, %.0fU },\n", first, last }
	NR > 1 && $1 > last + 1 { flush() }
	NR == 1 || $1 > last + 1 { first = $1 + 0; last = $2 + 0 }
	$2 > last { last = $2 + 0 }
	END { flush() }'
