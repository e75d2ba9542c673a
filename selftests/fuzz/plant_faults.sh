#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: plant_faults.sh FOLDER [FAULT-NUMBER...]
# Shows that the differential tester can fail. Plants each fault of faults.tsv in a copy of the
# compiler, and prints as TAP what caught it. SUITES and COUNT say what is tried.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
root=$(realpath "$here/../..")
work=$(realpath -m "${1:?usage: plant_faults.sh FOLDER [FAULT-NUMBER...]}")
tree=$work/tree
chosen=" ${*:2} "
suites=${SUITES:-promises,miscompiles,budget,operations,raw,boost,mutants,frames,classic}

build() {
	make -s --no-print-directory -C "$tree/selftests/host" O="$work" WERROR=-w fast
}

# first_failure FLAVOUR TARGET COUNT: prints the first failure's message. The broken pipe then ends
# the tester, which would go on to explain it.
first_failure() {
	"$work/$1/difftest" --target "$2" --suite "$suites" --count "$3" --whole |
		sed -n '/^# FAILED/{s/[^:]*: //;p;q}' || true
}

mkdir -p "$tree"
cp -ru "$root"/{arch,include,kmod,selftests,tools} "$tree"
# An interrupted run may have left its fault behind.
rsync -rc "$root"/{arch,kmod} "$tree"
build
install -D "$work/fast/difftest" "$work/sound/difftest"

# For each target, how many programs of each suite are known to pass without a fault.
declare -A sound
number=0 status=0
while IFS=$'\t' read -r -a row; do
	file=${row[0]} target=${row[1]}
	((++number))
	[[ $chosen == '  ' || $chosen == *" $number "* ]] || continue
	text=$(<"$tree/$file")
	faulty=$text
	for ((at = 2; at < ${#row[@]}; at += 2)); do
		right=${row[at]} wrong=${row[at + 1]}
		if [[ $faulty != *"$right"* ]]; then
			echo "not ok $number $file no longer has: $right"
			status=1
			continue 2
		fi
		faulty=${faulty/"$right"/"$wrong"}
	done
	printf '%s\n' "$faulty" >"$tree/$file"
	build
	failure=$(first_failure fast "$target" "${COUNT:-3000}")
	printf '%s\n' "$text" >"$tree/$file"
	programs=1
	[[ $failure =~ ^seed\ ([0-9]+) ]] && programs=${BASH_REMATCH[1]}
	if [[ ! $failure ]]; then
		echo "not ok $number $file: missed: $wrong"
		status=1
	elif ((programs > ${sound[$target]:-0})) && [[ $(first_failure sound "$target" "$programs") ]]; then
		echo "not ok $number $file: $target fails without the fault too"
		status=1
	else
		echo "ok $number $file: $failure"
		((programs < ${sound[$target]:-0})) || sound[$target]=$programs
	fi
done < <(grep -v '^#' "$here/faults.tsv")
echo "1..$number"
exit $status
