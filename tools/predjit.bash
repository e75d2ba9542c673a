# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Bash completion for predjit(8).

# The first column of one of predjit's tables.
_predjit_names()
{
	"${COMP_WORDS[0]}" "$1" 2>/dev/null | awk 'NR > 1 { print $1 }'
}

# The ids and names in the list's arrays, from the one named $1 up to the line that matches $2.
_predjit_programs()
{
	"${COMP_WORDS[0]}" list --json 2>/dev/null |
		sed -n "/^ \"$1\":/,/$2/"'s/^  {"id": \([0-9]*\), "name": "\([[:alnum:]_.]*\)".*/\1 \2/p'
}

_predjit_boosted()
{
	_predjit_programs boosted '^ "refused":'
}

# Only bpftool knows the programs that predjit has not met.
_predjit_loaded()
{
	_predjit_programs refused '^]}'
	bpftool prog 2>/dev/null | sed -n 's/^\([0-9]*\): [^ ]* *name \([[:alnum:]_.]*\) .*/\1 \2/p'
}

# Device and handler names may hold anything, so compgen must not expand them.
# Takes the word to complete, and the names on the standard input.
_predjit_quoted()
{
	local name

	COMPREPLY=()
	while IFS= read -r name; do
		[[ $name != "$1"* ]] || COMPREPLY+=("$(printf %q "$name")")
	done
}

_predjit_devices()
{
	local device

	for device in /sys/class/net/*/; do
		device=${device%/}
		printf '%s\n' "${device##*/}"
	done
}

# The handlers of a device, apart from those whose names JSON must escape.
_predjit_handlers()
{
	"${COMP_WORDS[0]}" list --json 2>/dev/null | grep -F "{\"device\": \"$1\"" |
		sed -n 's/.*, "name": "\([^"\\]*\)", "program": .*/\1/p'
}

# Leaves COMPREPLY empty where a file name is wanted, and bash then completes that.
_predjit()
{
	local word=$2 previous=$3 command=${COMP_WORDS[1]} options words
	local program='--function --filter --link --classic --hex --disable --result-bits --budget'

	case $command in
	run)		options="$program --pcap --mem --verbose" ;;
	bench)		options="$program --pcap --mem --repeat --no-kernel --json" ;;
	dump)		options="$program --target --bytecode --ir --boosted --address" ;;
	attach)		options="$program --drop --keep --count --egress --name --replace" ;;
	detach)		options='--egress --all' ;;
	boost)		options='--all --watch --verbose --disable --json' ;;
	unboost)	options=--all ;;
	*)		options=--json ;;
	esac

	if ((COMP_CWORD == 1)); then
		words='run dump attach detach list symbols boost unboost bench passes targets'
		words+=' --help --version'
	elif [[ $word == -* ]]; then
		words=$options
	elif [[ $command == unboost ]]; then
		words=$(_predjit_boosted)
	elif [[ $command == boost && $previous != --disable ]]; then
		words=$(_predjit_loaded)
	elif [[ $command == detach ]] && ((COMP_CWORD == 3)); then
		_predjit_quoted "$word" < <(_predjit_handlers "$previous")
		return
	else
		case $previous in
		--target)		words=$(_predjit_names targets) ;;
		--ir | --disable)	words="all $(_predjit_names passes)" ;;
		--link)			words='EN10MB RAW IEEE802_11 IEEE802_11_RADIO' ;;
		--boosted)		words=$(_predjit_boosted) ;;
		--result-bits)		words='8 16 32 64' ;;
		attach | detach)
			_predjit_quoted "$word" < <(_predjit_devices)
			return
			;;
		esac
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _predjit predjit
