#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: plant_faults.sh FOLDER [FAULT-NUMBER...]
# Shows that the differential tester can fail. Plants each fault of faults.tsv in a copy of the
# compiler, and prints as TAP which suite caught it.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
root=$(realpath "$here/../..")
work=$(realpath -m "${1:?usage: plant_faults.sh FOLDER [FAULT-NUMBER...]}")
tree=$work/tree
chosen=" ${*:2} "
suites=promises,miscompiles,operations,raw,boost,mutants,classic,expressions

build() {
	make -s -C "$tree/selftests/host" O="$work" WERROR=-w fast
}

# Prints the first failure, if there is one.
first_failure() {
	"$work/fast/difftest" --target "$1" --suite $suites --count "${COUNT:-3000}" --whole |
		sed -n '/^not ok/{s/^not ok [0-9]* //;s/,.*//;p;q}' || true
}

mkdir -p "$tree"
cp -ru "$root"/{arch,include,kmod,selftests,tools} "$tree"
# An interrupted run may have left its fault behind.
cp -r "$root"/{arch,kmod} "$tree"
build
# A compiler that fails as it is would seem to have every fault caught.
while read -r target; do
	failure=$(COUNT=100 first_failure "$target")
	[[ ! $failure ]] || { echo "Bail out! With no fault planted: $failure" && exit 1; }
done < <(grep -v '^#' "$here/faults.tsv" | cut -f2 | sort -u)

number=0 status=0
while IFS=$'\t' read -r file target right wrong; do
	((++number))
	[[ $chosen == '  ' || $chosen == *" $number "* ]] || continue
	text=$(<"$root/$file")
	if [[ $text != *"$right"* ]]; then
		echo "not ok $number $file no longer has: $right"
		status=1
		continue
	fi
	printf '%s\n' "${text/"$right"/"$wrong"}" >"$tree/$file"
	build
	failure=$(first_failure "$target")
	cp "$root/$file" "$tree/$file"
	if [[ $failure ]]; then
		echo "ok $number $file: caught by $failure"
	else
		echo "not ok $number $file: missed: $wrong"
		status=1
	fi
done < <(grep -v '^#' "$here/faults.tsv")
echo "1..$number"
exit $status
