#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Usage: addresses.sh COUNT
# Prints so many IPv4 addresses out of order. They are odd, so that no two are neighbours.
awk -v count="$1" 'BEGIN {
	for (i = 0; i < count; i++)
		printf "%d.%d.%d.%d\n", 1 + i * 89 % 223, i * 7 % 256, i / 256, 1 + 2 * (i % 128)
}'
