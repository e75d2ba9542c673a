/* SPDX-License-Identifier: GPL-2.0 */
/* Bytecode as users hold it, read into the form that the compiler and the module take. */
#ifndef PJU_PROGRAM_H
#define PJU_PROGRAM_H

#include "compiler.h"
#include "error.h"

#define PJU_USE_BOOST "load the program with ip, tc or libbpf, then run 'predjit boost'"

/* A line of C. The strings belong to the program. */
struct pju_line {
	const char *file, *text;
	u32 number;			/* 0 if unknown */
};

struct pju_program {
	enum pj_door door;		/* raw or classic */
	union {				/* in this machine's byte order */
		struct bpf_insn *insns;
		struct sock_filter *filter;
	};
	u32 count;
	char *expression;		/* that it was compiled from, or NULL */
	bool wire_vlan;			/* it expects VLAN tags in the frame, as a capture has them */

	/* The rest is for objects only. */
	bool big_endian;		/* of the object, and so of its data */
	u8 *constants;
	u32 constants_size;
	u8 *globals;			/* their first contents */
	u32 globals_size;
	struct predjit_pointer *pointers;
	u32 pointer_count;
	void *description;		/* BTF, whose last type is a struct of all the globals */
	u32 description_size;
	bool knows_result;		/* the width of the entry's return type */
	u8 result_bits;			/* that width; 0 for 64, or if unknown */
	char *function, *section;	/* where the entry came from */
	struct pju_line *lines;		/* by instruction; NULL without line information */
	char *strings;
	/*
	 * Both NULL unless compares were appended for jump tables. Messages name an
	 * instruction's origin, and quote that as it was written. Lines go by origin.
	 */
	u32 *origins;
	struct bpf_insn *written;
};

/* The instruction of the object that @insn stands for. */
u32 pju_origin(const struct pju_program *program, u32 insn);

/* @bits is from 1 to 64. */
void pju_set_result_bits(struct pju_program *program, unsigned int bits);

/*
 * Links @function of a clang object, or with NULL its only global function,
 * with the functions that it calls and the data that they use.
 * Objects of either byte order are read; the caller checks big_endian.
 */
int pju_read_object(const char *path, const char *function, struct pju_program *program);

/* eBPF in hex, in the little-endian encoding. */
int pju_parse_ebpf(const char *text, struct pju_program *program);

/* "N,c jt jf k,...", from tcpdump -ddd or nfbpf_compile. */
int pju_parse_classic(const char *text, struct pju_program *program);

/* Bytes in hex, with or without separators. The caller frees *@bytes. */
int pju_parse_hex(const char *text, u8 **bytes, size_t *size);

/* Some editors start a text file with one. */
const char *pju_skip_byte_order_mark(const char *text);

/* One instruction from its eight bytes, as a machine of the given order stores it. */
struct bpf_insn pju_decode_insn(const u8 *bytes, bool big_endian);

/* An unsigned integer of @size bytes, at most 8. */
u64 pju_read_integer(const u8 *bytes, unsigned int size, bool big_endian);

/* Writes insns[position] to @text, which holds PJU_INSN_TEXT_SIZE bytes. */
#define PJU_INSN_TEXT_SIZE 80
void pju_format_ebpf(const struct bpf_insn *insns, u32 count, u32 position, char *text);

void pju_program_free(struct pju_program *program);

#endif
