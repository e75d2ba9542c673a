#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: coverage.sh OBJECT-FOLDER
# Sums gcov's line counts for the shared compiler and for each back end. Fails if the shared
# compiler has less than its minimum.
set -euo pipefail

minimum=95

find "${1:?usage: coverage.sh OBJECT-FOLDER}" -name '*.gcno' -exec gcov --no-output {} + |
	awk -v minimum=$minimum '
	/^File / && match($0, /kmod\/(compiler|boost)|arch\/[a-z]+/) { part = substr($0, RSTART, RLENGTH) }
	/^Lines executed/ && part {
		split($0, field, /[:% ]+/)
		lines[part] += field[5]
		reached[part] += field[3] * field[5] / 100
		part = ""
	}
	END {
		for (part in lines)
			printf "%s: %.1f%% of %d lines\n", part, 100 * reached[part] / lines[part],
				lines[part]
		exit !(100 * reached["kmod/compiler"] > minimum * lines["kmod/compiler"])
	}'
