#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: plant_faults.sh FOLDER [FAULT-NUMBER...]
# Shows that the differential tester can fail. Plants each fault of faults.tsv in a copy of the
# compiler, and prints as TAP what caught it. Each generator makes up to COUNT programs;
# DIRECTED= leaves out the suites that were written by hand, and GENERATED names the generators.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
root=$(realpath "$here/../../..")
work=$(realpath -m "${1:?usage: plant_faults.sh FOLDER [FAULT-NUMBER...]}")
tree=$work/tree
chosen=${*:2}
most=${COUNT:-3000}
generated=${GENERATED:-raw,boost,mutants,frames,classic,expansions,callbacks}
directed=${DIRECTED-promises,miscompiles,budget,operations,kernel-forms}

build() {
	make -s --no-print-directory -C "$tree/selftests/differential/host" O="$work" WERROR=-w fast
}

# first_failure FLAVOUR TARGET SUITES COUNT [OPTION...]: prints the first failure's message. The
# broken pipe then ends the tester, which would go on to explain it.
first_failure() {
	"$work/$1/difftest" --target "$2" --suite "$3" --count "${@:4}" --whole |
		sed -n '/^# FAILED/{s/[^:]*: //;p;q}' || true
}

# Tries the sound compiler on what has just failed.
fails_anyway() {
	if [[ $failure =~ ^seed\ ([0-9]+) ]]; then
		[[ $(first_failure sound "$target" "$suites" 1 --each-pass \
			--seed "${BASH_REMATCH[1]}") ]]
	else
		[[ $(first_failure sound "$target" "$suites" "$count") ]]
	fi
}

# Undoes any fault, also one that an interrupted run has left. Other files keep their times.
restore() {
	rsync -rc "$root"/{arch,kmod} "$tree"
}

# plant NUMBER: makes that fault's replacements, and sets $name and $target.
plant() {
	local file column right wrong text at=0

	while IFS=$'\t' read -r file column right wrong; do
		[[ $column == + ]] || ((++at))
		((at == $1)) || continue
		[[ $column == + ]] || name=$file target=$column
		text=$(<"$tree/$file")
		if [[ $text != *"$right"* ]]; then
			echo "not ok $1 $file no longer has: $right"
			return 1
		fi
		printf '%s\n' "${text/"$right"/"$wrong"}" >"$tree/$file"
	done <<<"$faults"
}

# Most faults show soon in some suite, so all get a short try before any gets a long one.
hunt() {
	for try in $((most / 50)):"$generated" 1:"$directed" $((most / 6)):"$generated" \
		"$most:$generated"; do
		count=${try%%:*} suites=${try#*:}
		failure=${suites:+$(first_failure fast "$target" "$suites" "$count")}
		[[ ! $failure ]] || return 0
	done
	return 1
}

mkdir -p "$tree"
cp -ru "$root"/{arch,include,kmod,selftests,tools} "$tree"
restore
build
install -D "$work/fast/difftest" "$work/sound/difftest"

faults=$(grep -v '^#' "$here/faults.tsv")
total=$(cut -f2 <<<"$faults" | grep -cvx +)
status=0
for number in ${chosen:-$(seq "$total")}; do
	restore
	if ! plant "$number"; then
		status=1
		continue
	fi
	build
	if ! hunt; then
		echo "not ok $number $name: missed"
		status=1
	elif fails_anyway; then
		echo "not ok $number $name: fails without the fault too: $failure"
		status=1
	else
		echo "ok $number $name: $failure"
	fi
done
echo "1..$total"
exit $status
