#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What the command does without the module. Usage: host.sh BUILD-FOLDER

here=$(dirname "$(realpath "$0")")
root=$here/../..
# shellcheck source=tap.sh
source "$here/tap.sh"
PATH=$1/tools:$PATH
cd "$1" || exit

dump() {
	predjit dump --target arm "$@"
}

length='bf20000000000000 9500000000000000'
arp='4,40 0 0 12,21 0 1 2054,6 0 0 262144,6 0 0 0'

test_command_line() {
	shows help 'Examples:' predjit --help
	shows 'help of a command' 'Examples:' predjit attach -h
	prints version "predjit $(cat "$root/packaging/version")" predjit --version
	fails 2 'no command' 'name a command' predjit
	fails 2 'unknown command' "unknown command 'fly'" predjit fly
	fails 2 'unknown option' "unknown option '--fast'" predjit run --fast
	fails 2 'one dash' "start with '--'" predjit run -filter arp
	fails 2 'value for a switch' '--json takes no value' predjit list --json=yes
	fails 2 'option before the command' "command before '--json'" predjit --json list
	fails 2 'capture without its option' 'a capture --pcap' predjit run handler.o sample.pcap
	fails 1 'expression without its option' 'needs --filter' dump 'udp port 19'
	fails 2 'option of another command' 'run takes no --drop' predjit run --drop
	fails 2 'missing value' '--hex needs a value' predjit run --hex
	fails 2 'repeated option' '--mem is given twice' predjit run --mem 00 --mem 01
	fails 2 'no program' 'give one program' predjit run
	fails 2 'two programs' 'give one program' predjit run --hex "$length" --filter arp
	fails 2 'two inputs' 'give one input' predjit run --filter arp --mem 00 --pcap x
	fails 2 'unquoted expression' 'in quotes' predjit run --filter udp port 19
	fails 2 'empty expression' 'is empty' predjit run --filter ' '
	fails 2 'no action' 'give one action' predjit attach lo --filter arp
	fails 2 'two actions' 'give one action' predjit attach lo --filter arp --drop --keep
	fails 2 'bad id' "not '1x'" predjit boost 1x
	fails 2 'id and all' 'either' predjit unboost 1 --all
	fails 2 'nothing to boost' 'either' predjit boost
	fails 2 'an empty program' "named ''" predjit boost good ''
	fails 2 'no name and no path' "a pinned path needs a '/'" predjit boost --watch my-pin
	fails 2 'too large an id' 'from 1 to 2147483647' predjit dump --boosted 2147483648
	for place in '' xyz -1 0x12g 11112222333344445 name+ name+1/ name+-1; do
		fails 2 "the address '$place'" 'hexadecimal address' predjit dump --address "$place"
	done
	fails 2 'an address and a program' 'nothing but' predjit dump --address 0 --filter arp
	fails 2 'unknown target' 'predjit targets' predjit dump --target vax --filter arp
	fails 2 'unknown pass' "no optional pass 'nap'" dump --filter arp --disable nap
	fails 2 'an empty name' 'name is empty' predjit detach lo ''
	fails 2 'an unquoted name' 'in quotes' predjit detach lo udp port 19
	fails 2 'a device and all' 'stands alone' predjit detach lo --all
	fails 2 'no budget' 'from 1 to 67108864' dump --filter arp --budget 0
	fails 2 'too large a budget' 'from 1 to 67108864' dump --filter arp --budget 67108865
	fails 2 'too wide a result' 'from 1 to 64' dump --hex "$length" --result-bits 65
	fails 2 "a filter's width" 'goes with an object' dump --filter arp --result-bits 8
	fails 1 'an address label' "'lo:1' is no device but an address label" \
		predjit attach lo:1 --filter arp --drop
	fails 1 'too long a device' 'no such device' predjit detach "$(printf 'x%.0s' {1..200})"
	fails 1 'unknown device' "no such device 'absent0'" predjit detach absent0
	fails 1 'bad expression' 'syntax error' dump --filter 'udp port'
	fails 1 'missing capture' 'absent.pcap' predjit run --filter arp --pcap absent.pcap
	fails 1 'not a capture' 'pin.c: *uncompressed pcap' \
		predjit run --filter arp --pcap "$here/pin.c"
	fails 1 'control characters are escaped' 'a\\x1bb\\x0ac' dump $'a\eb\nc'
	fails 1 'full disk' 'cannot write' sh -c 'predjit targets >/dev/full'
	if [[ -e /dev/predjit ]]; then
		skip 'module not loaded' 'it is loaded'
	else
		fails 1 'module not loaded' 'modprobe predjit' predjit list
	fi
}

test_text_programs() {
	local code

	code=$(dump --hex "$length")
	prints 'hex in capitals' "$code" dump --hex BF200000000000009500000000000000
	prints 'hex as C bytes' "$code" dump --hex "$(sed 's/ //; s/../0x&, /g; s/x0/x/g' <<<"$length")"
	printf '\xef\xbb\xbf%s\r\n\r\n' "${length% *}" >"$scratch/hex"
	echo "${length#* }" >>"$scratch/hex"
	prints 'hex in a file from Windows' "$code" dump --hex "$scratch/hex"
	fails 1 'half a byte' 'odd number of digits' dump --hex 950
	fails 1 'half an instruction' 'each instruction takes 8' dump --hex 95000000
	fails 1 'hex words' 'byte order is unknown' dump --hex '0x000000bf 0x00000095'
	fails 1 'not hex' "line 2: 'zz' is not hex" dump --hex $'00\nzz'

	code=$(dump --filter arp)
	prints 'classic with commas' "$code" dump --classic "$arp,"
	prints 'classic with newlines' "$code" dump --classic "${arp//,/$'\n'}"
	printf '%s\r\n' "${arp//,/$'\r\n'}" >"$scratch/classic"
	prints 'classic in a CRLF file' "$code" dump --classic "$scratch/classic"
	prints 'classic from a pipe' "$code" dump --classic - < <(echo "$arp")
	iconv -t UTF-16 <<<"$arp" >"$scratch/classic"
	fails 1 'classic in UTF-16' 'UTF-16' dump --classic "$scratch/classic"
	fails 1 'classic cut short' 'calls for 16 more numbers, but 12' dump --classic "${arp%,*}"
	fails 1 'classic from -dd' 'tcpdump -ddd' dump --classic '{ 0x6, 0, 0, 0x00040000 },'
	fails 1 'classic jump too far' 'too large for a jump' dump --classic '1,6 256 0 0'
	fails 1 'classic negative' "'-1' is not a number" dump --classic '1,6 0 0 -1'
	fails 1 'classic file missing' 'No such file' dump --classic ./absent
	shows "a filter's loop counts once" ' 1 metered loops' \
		dump --classic '4,32 0 0 0,21 1 0 0,5 0 0 4294967293,6 0 0 1' --bytecode
	fails 1 'endless file' 'larger than' dump --classic /dev/zero
	shows 'link type' 'ldb ?0?' dump --filter ip6 --link RAW --bytecode
}

# refuses_dumps NAME COMMAND...: what it prints of 1 to 40 bytes, at offset 0 or 32, is refused.
refuses_dumps() {
	local name=$1 size text
	shift

	for size in 1 2 4 8 16 17 40; do
		text=$("$@" < <(head -c $size "$scratch/bytes"))
		capture dump --hex "$text"
		errors+=" in: $text"
		matches "$errors" 'start with offsets' || break
	done
	matches "$errors" 'start with offsets'
	verdict "a dump from $name"
}

# table OFFSET-FORMAT FIRST WIDTH GROUP: a dump of the standard input, without characters.
# shellcheck disable=SC2317
table() {
	xxd -p -c "$3" | sed -E "s/(..){$4}/& /g" |
		awk -v format="$1" -v at="$2" -v width="$3" \
			'{ printf format "%s\n", at, $0; at += width }'
}

# takes_as_bytes TEXT: it is read, and has no multiple of 8 bytes.
takes_as_bytes() {
	fails 1 "no dump: ${1@Q}" 'bytes are no program' dump --hex "$1"
}

test_dumps() {
	local text

	# These characters are hex digits too.
	printf 'abcdef0123%.0s' 1 2 3 4 >"$scratch/bytes"
	refuses_dumps xxd xxd
	refuses_dumps 'xxd with wide groups' xxd -g 4 -c 8 -o 4096
	refuses_dumps 'xxd without groups' xxd -g 0 -c 32
	refuses_dumps od od -v
	refuses_dumps 'od in hex' od -v -Ax -tx1 -w8
	refuses_dumps 'od with words' od -v -Ax -tx4
	refuses_dumps 'hexdump -C' table '%08x  ' 32 16 1
	refuses_dumps 'tcpdump -x' table '\t0x%04x:  ' 0 16 2
	refuses_dumps Wireshark table '%04x   ' 0 16 1
	refuses_dumps 'the middle of a packet' table '%04x   ' 32 8 1
	refuses_dumps lspci table '%02x: ' 0 16 1
	for text in '0000  4500 0054' $'0000 4500 0054\n0004 0000' $'00 01 02\r\n02 03' \
		    $'000020 01 02\n000022' $'0016 0102 0304 0506 0708\n0024 0000'; do
		fails 1 "a dump: ${text@Q}" 'start with offsets' dump --hex "$text"
	done

	for text in '00 00 01' '00:00:01' '00: 00: 01' '0000 0000 0001' '0800 45 00 00' '0000' \
		    '000000000000 000000000000 0800' '0000  0001  0002' '0102  0304' \
		    $'0000 0000\n0010 0000 01' $'00 01 02\n03 04 05' $'0000\n0000' 0000:0000:01; do
		takes_as_bytes "$text"
	done
}

test_filter_files() {
	local code

	code=$(dump --filter 'udp port 19 or net 192.0.2.0/24')
	cd "$scratch" || return
	printf '\xef\xbb\xbf# chargen\r\nudp port 19 # é\r\n\r\n\tor net\r\n192.0.2.0/24#' \
		>rules.txt
	prints 'a filter in a file from Windows' "$code" dump --filter rules.txt
	prints 'a filter from a pipe' "$code" dump --filter - <rules.txt
	cp rules.txt arp
	cp rules.txt 'port 19'
	prints 'a keyword is no file' "$(dump --filter '(arp)')" dump --filter arp
	prints 'a file named like a keyword' "$code" dump --filter ./arp
	fails 1 'a file named like an expression' 'is a file, and may be' dump --filter 'port 19'
	prints 'its path' "$code" dump --filter './port 19'
	shows 'a slash makes no path' ldh dump --filter 'ip[2:2]/4=5' --bytecode
	fails 1 'a missing path' 'No such file' dump --filter './port 20'
	fails 1 'a missing file' 'no such file, and as text' dump --filter absent.txt
	fails 1 'a folder' 'Is a directory' dump --filter ./
	echo '# udp' >rules.txt
	fails 1 'a file of comments' 'rules.txt: it holds no expression' dump --filter rules.txt
	echo 'udp port' >rules.txt
	fails 1 'a bad expression in a file' 'rules.txt: *syntax error' dump --filter rules.txt
	cd "$OLDPWD" || return
}

# capture_of LINKTYPE: a capture without packets.
capture_of() {
	xxd -r -p <<<"a1b2c3d4 00020004 00000000 00000000 0000ffff $(printf %08x "$1")"
}

# The module is missing here, but these messages come before it is needed.
test_link_types() {
	local run=(predjit run --hex "$length" --pcap -)

	fails 1 'a cooked capture' 'LINUX_SLL, a cooked header' "${run[@]}" < <(capture_of 113)
	fails 1 'a capture on any' 'LINUX_SLL2, a cooked header' "${run[@]}" < <(capture_of 276)
	fails 1 'a capture of raw IP' 'RAW*not Ethernet' "${run[@]}" < <(capture_of 101)
	fails 1 'a capture with radiotap' 'radiotap*not Ethernet' "${run[@]}" < <(capture_of 127)
	fails 1 'a capture of another type' 'has link type EN10MB (Ethernet), not RAW' \
		"${run[@]}" --link RAW < <(capture_of 1)
	capture "${run[@]}" < <(capture_of 1)
	! matches "$errors" 'link type'
	verdict 'a capture of Ethernet'
	capture "${run[@]}" --link raw < <(capture_of 101)
	! matches "$errors" 'link type'
	verdict 'a capture of the stated type'
	fails 1 'an unknown link type' "unknown link type 'wire'" dump --filter arp --link wire
}

test_objects() {
	local flawed=(dump bpfel/flawed.o --function)

	fails 1 'not an object' 'not an ELF object' dump "$here/pin.c"
	fails 1 'native object' 'not a BPF object' dump tools/predjit
	fails 1 'other byte order' 'clang -target bpfel' dump bpfeb/linked.o --function tables
	fails 1 'several functions' '--function: tables, second' dump bpfel/linked.o
	fails 1 'unknown function' "no function 'third'" dump bpfel/linked.o --function third
	fails 1 map "'flows' is a map*predjit boost" "${flawed[@]}" uses_map
	shows 'a variable needs no guard' ' 0 guards' "${flawed[@]}" uses_variable --bytecode
	shows 'a pointer from a table needs one' ' 1 guards' "${flawed[@]}" uses_pointers --bytecode
	fails 1 'too many globals' 'more than 1048576 bytes of writable' "${flawed[@]}" uses_too_much
	fails 1 'pointer to a function' "'callback' holds the address of a function" \
		"${flawed[@]}" uses_function_pointer
	fails 1 'undefined function' "'memcmp' is used but not" "${flawed[@]}" uses_undefined
	fails 1 'XDP program' "section 'xdp'*predjit boost" "${flawed[@]}" for_the_kernel
	fails 1 'refusal with its C line' 'instruction 1*flawed.c:32: return \*\*data;' \
		"${flawed[@]}" wild_pointer
	fails 1 'big-endian C line' 'flawed.c:32: return \*\*data;' \
		predjit dump --target mips bpfeb/flawed.o --function wild_pointer
}

# compiles_all OBJECT TARGET
compiles_all() {
	local name=${1##*/} handler

	for handler in $("./${name%%.*}"); do
		capture predjit dump --target "$2" "$1" --function "$handler"
		errors+=" in $handler"
		((status == 0)) || return
	done
}

test_clangs() {
	local object

	for object in clang/bpfe?/{jumps,varied,stateful}.*.o; do
		if [[ $object == */bpfel/* ]]; then
			compiles_all "$object" arm
		else
			compiles_all "$object" mips
		fi
		verdict "$object compiles"
	done
	for object in clang/bpfel/jumps.*.o; do
		shows "$object: no false loop" ' 0 metered loops' \
			dump "$object" --function no_loop --bytecode
	done
	for object in clang/bpfel/traps.*.o; do
		fails 1 "$object: a label plus an offset" "adds to a label's address" \
			dump "$object" --function adds_to_label
	done
	fails 1 'a helper that changes' "'helper' leads to code, and must not change" \
		dump clang/bpfel/traps.22-O0-v4.o --function changes_helper
}

test_jump_tables() {
	local jumps=clang/bpfel/jumps.22-O2-v4.o plain target

	capture dump $jumps --function dense --bytecode
	matches "$output" 'jumps.c:*: switch (p?0? & 31)*: gotox r' &&
		! matches "$output" 'constants'
	verdict 'a switch is listed at its line, and reads no table'
	shows 'ordered accesses in a listing' 'store_release((u16 ?)(r*= load_acquire((u8 ' \
		predjit dump --target mips ${jumps/el/eb} --function acquire_and_release --bytecode

	sed '/^HANDLER(gaps_and_signs)/,$d' "$here/programs/jumps.c" |
		clang-22 -target bpfel -O2 -mcpu=v3 -I"$here/programs" -c -o "$scratch/v3.o" -x c -
	for target in arm mipsel ppc64le; do
		plain=$(predjit dump --target $target "$scratch/v3.o" | wc -l)
		capture predjit dump --target $target $jumps --function dense
		(($(wc -l <<<"$output") <= plain + 4))
		verdict "$target: a jump table costs no more code than compares"
	done

	# More cases than a branch can skip.
	awk 'BEGIN {
		print "h: r2 <<= 3; r3 = t ll; r3 += r2; r3 = *(u64 *)(r3 + 0); gotox r3"
		for (i = 0; i < 9000; i++) print ".L" i ": exit"
		print ".globl h; .type h, @function; .size h, . - h; .section .jumptables; t:"
		for (i = 0; i < 9000; i++) print ".quad .L" i " - .text"
		print ".size t, . - t"
	}' | tr ';' '\n' | clang-22 -target bpfel -mcpu=v4 -c -o "$scratch/long.o" -x assembler -
	shows 'a table of 9,000 cases' 'instructions: 27' dump "$scratch/long.o" --bytecode
}

test_signatures() {
	local signatures=(dump bpfel/signatures.o --function) name
	local advice='declare it as*(unsigned char ?packet, unsigned long length)'

	fails 1 'a void function' "returns nothing; $advice" "${signatures[@]}" returns_void
	fails 1 'void by another name' 'returns nothing' "${signatures[@]}" returns_typedef
	fails 1 'data and end' "second pointer*$advice" "${signatures[@]}" takes_end
	fails 1 'the length first' 'a pointer first' "${signatures[@]}" takes_length_first
	fails 1 'three parameters' 'more than two' "${signatures[@]}" takes_three
	fails 1 'a tc program' 'struct __sk_buff*predjit boost' "${signatures[@]}" takes_skb
	fails 1 'an XDP program' 'struct xdp_md*predjit boost' "${signatures[@]}" takes_xdp
	fails 1 'a context of its own' 'predjit boost' "${signatures[@]}" takes_own_context
	for name in takes_struct takes_void_pointer takes_nothing returns_pointer; do
		shows "$name is a handler" 'bx' "${signatures[@]}" $name
	done
}

test_return_types() {
	local target order code

	for target in mipsel:bpfel mips:bpfeb; do
		order=${target#*:} target=${target%:*}
		code=$(predjit dump --target "$target" "$order/narrow_bare.o" --function wide)
		prints "$order: a 64-bit result is whole" "$code" \
			predjit dump --target "$target" "$order/narrow.o" --function wide
		shows "$order: a byte result is cut" 'andi *, 0x80' \
			predjit dump --target "$target" "$order/narrow.o" --function byte
	done
	code=$(dump bpfel/narrow.o --function half)
	prints 'a stated width' "$code" dump bpfel/narrow_bare.o --function half --result-bits 16
	prints 'a width that BTF confirms' "$code" \
		dump bpfel/narrow.o --function half --result-bits 16
	fails 1 'a width that BTF denies' 'returns 16 bits, not 32' \
		dump bpfel/narrow.o --function half --result-bits 32
	LC_ALL=C sed 's/\x9f\xeb\x01/BAD/' bpfel/narrow.o >"$scratch/damaged.o"
	fails 1 'damaged BTF' 'BTF is damaged' dump "$scratch/damaged.o" --function byte
}

# The command is built with sanitizers here, so a bad access changes its exit status.
# test_damaged_object OBJECT FUNCTION
test_damaged_object() {
	local size round

	size=$(stat -c %s "$1")
	RANDOM=1
	for ((round = 0; round < 50; round++)); do
		cp "$1" "$scratch/damaged.o"
		for _ in 1 2 3 4; do
			printf -v byte '\\x%02x' $((RANDOM % 256))
			offset=$((RANDOM % size))
			dd of="$scratch/damaged.o" bs=1 seek=$offset conv=notrunc status=none \
				< <(printf %b "$byte")
		done
		capture dump "$scratch/damaged.o" --function "$2" --bytecode
		((status <= 1)) || break
	done
	((round == 50))
	verdict "damaged copies of $1"
}

test_dump() {
	local target order plain pass

	while read -r target order; do
		capture predjit dump --target "$target" "$order/linked.o" --function tables
		plain=$output
		[[ $status == 0 && $plain ]] && ! grep -qv '^[a-z.][^:;]*$' <<<"$plain"
		verdict "$target: one instruction a line"
		shows "$target: beside its source" "$(wc -l <<<"$plain") native*linked.c:13: return" \
			predjit dump --target "$target" "$order/linked.o" --function tables --bytecode
	done < <(predjit targets --json | jq -r '.[] | "\(.target) \(.clang)"')

	shows 'arm code' 'bx lr' predjit dump --target arm --hex "$length"
	shows 'mips code' 'jr ?ra' predjit dump --target mips --hex "$length"
	shows 'ppc32 code' blr predjit dump --target ppc32 --hex "$length"
	shows 'classic beside its code' '; 0: ldh ?12?' dump --filter arp --bytecode

	plain=$(dump bpfel/acl-O2-v3.o)
	capture dump bpfel/acl-O2-v3.o --disable all
	[[ $status == 0 ]] && (($(wc -l <<<"$output") > $(wc -l <<<"$plain")))
	verdict 'longer code without the optional passes'
	prints 'passes as they are typed' "$(dump bpfel/acl-O2-v3.o --disable merge,ranges)" \
		dump bpfel/acl-O2-v3.o --disable 'Merge, ranges'
	pass=$(predjit passes --json | jq -r 'map(select(.optional))[0].pass')
	capture dump bpfel/acl-O2-v3.o --ir "$pass"
	[[ $status == 0 && $output && $output != "$plain" ]]
	verdict 'IR after a pass'
}

# shellcheck disable=SC2317
complete_last() {
	COMP_WORDS=(predjit "$@") COMP_CWORD=$#
	_predjit predjit "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	echo "${COMPREPLY[*]}"
}

test_installed_files() {
	local option missing=''

	# shellcheck source=../../tools/predjit.bash
	source "$root/tools/predjit.bash"
	prints 'completes commands' 'boost bench' complete_last b
	prints 'completes options' --drop complete_last attach lo --dr
	prints 'completes targets' 'mips64 mips64el mips64r1' complete_last dump --target mips6
	shows 'completes devices' lo complete_last detach l

	while read -r option; do
		grep -qw -- "${option#-}" "$root/tools/predjit.8" &&
			grep -qw -- "$option" "$root/tools/predjit.bash" &&
			grep -qw -- "$option" "$root/docs/usage.md" || missing+=" $option"
	done < <(predjit --help | grep -oE -- '--[a-z-]+' | sort -u)
	prints 'every option is documented and completed' '' echo -n "$missing"
	prints 'manual page' '' mandoc -T lint -W warning "$root/tools/predjit.8"
}

# boot_with SYSTEM LINE...: runs a boot script of these lines as the system would.
# shellcheck disable=SC2317
boot_with() {
	local system=$1
	shift

	lines "$@" >"$scratch/handlers"
	if [[ $system == hotplug ]]; then
		echo 'ACTION=ifup; logger() { cat; }'
		cat "$root/packaging/openwrt/files/handlers.hotplug"
	else
		sed -n "s/^$system=//p" "$root/packaging/predjit.service"
	fi | sed "s|/etc/predjit|$scratch|g" >"$scratch/boot"
	sh "$scratch/boot"
}

test_boot_script() {
	local system

	for system in ExecStart ExecReload hotplug; do
		prints "$system: every line runs once" $'one\ntwo' \
			boot_with $system 'echo one' 'false || true' 'echo two'
		capture boot_with $system 'predjit detach absent0' 'echo two'
		[[ $status == 1 && $output$errors == *absent0* && $output == *two* ]]
		verdict "$system: a line fails, and the next still runs"
	done
}

# musl has only the headers of the C library. Those of Linux and the others are borrowed.
test_musl() {
	mkdir "$scratch/include"
	ln -s /usr/include/{linux,asm-generic,pcap,bpf,capstone,{libelf,gelf,zlib,zconf}.h} \
		"/usr/include/$(gcc -print-multiarch)/asm" "$scratch/include"
	prints 'the command compiles with musl' '' make -s -C "$root/tools" O="$scratch/musl" \
		CC=musl-gcc CPPFLAGS="-isystem $scratch/include" \
		CFLAGS='-Werror -fsyntax-only' objects
	# Debian's musl is older than 1.2.5, which stopped declaring it in <string.h>.
	fails 1 'and does without basename()' '' grep -rw basename "$root/tools" --include='*.[ch]'
}

export ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99
test_command_line
test_text_programs
test_dumps
test_filter_files
test_link_types
test_objects
test_clangs
test_jump_tables
test_signatures
test_return_types
test_damaged_object bpfel/linked.o tables
test_damaged_object clang/bpfel/stateful.22-O2-v4.o linked_list
test_damaged_object clang/bpfel/traps.22-O2-v4.o leaves_its_table
test_dump
test_installed_files
test_boot_script
test_musl
finish
