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
	make -s --no-print-directory -C "$tree/selftests/host" O="$work" WERROR=-w fast
}

# first_failure FLAVOUR TARGET SUITES COUNT: prints "SUITE PROGRAMS" if a suite fails.
first_failure() {
	"$work/$1/difftest" --target "$2" --suite "$3" --count "$4" --sample 4 --whole |
		sed -n '/^not ok/{s/://;p;q}' | cut -d' ' -f5,6 || true
}

mkdir -p "$tree"
cp -ru "$root"/{arch,include,kmod,selftests,tools} "$tree"
# An interrupted run may have left its fault behind.
cp -r "$root"/{arch,kmod} "$tree"
build
install -D "$work/fast/difftest" "$work/sound/difftest"

number=0 status=0
while IFS=$'\t' read -r file target right wrong; do
	((++number))
	[[ $chosen == '  ' || $chosen == *" $number "* ]] || continue
	text=$(<"$tree/$file")
	if [[ $text != *"$right"* ]]; then
		echo "not ok $number $file no longer has: $right"
		status=1
		continue
	fi
	printf '%s\n' "${text/"$right"/"$wrong"}" >"$tree/$file"
	build
	read -r suite programs <<<"$(first_failure fast "$target" $suites "${COUNT:-3000}")"
	printf '%s\n' "$text" >"$tree/$file"
	if [[ ! $suite ]]; then
		echo "not ok $number $file: missed: $wrong"
		status=1
	elif [[ $(first_failure sound "$target" "$suite" "$programs") ]]; then
		echo "not ok $number $file: $suite fails on $target without the fault too"
		status=1
	else
		echo "ok $number $file: caught by $suite at program $programs"
	fi
done < <(grep -v '^#' "$here/faults.tsv")
echo "1..$number"
exit $status
