/* SPDX-License-Identifier: GPL-2.0 */
/* The PROGRAM of a command line: reading it, loading it and pointing into it. */
#ifndef SOURCE_H
#define SOURCE_H

#include "command.h"
#include "libpcap.h"

#define NATIVE_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* What a program is meant for. */
struct setting {
	bool big_endian;
	int link_type;			/* DLT_* */
	pcap_t *capture;		/* the packets, if they come from a file */
	const char *device;		/* or from a device */
	u32 budget;			/* unless --budget is given */
};

struct source {
	struct pju_program program;
	u64 disabled_passes;
	u32 budget;			/* of each run; 0 if it goes by the packet's length */
	char name[PREDJIT_NAME_SIZE];	/* of the program */
	const char *path;		/* of its file, or NULL */
};

/* On success the caller ends with pju_program_free(&source->program). */
int read_source(const struct arguments *args, const struct setting *setting,
		struct source *source);

/* Was the program an object that does not tell how wide its result is? */
bool result_is_unknown(const struct source *source);

/* Returns the program's descriptor. */
int load_source(int device, const struct source *source);

/* Adds the bytecode and the C line of instruction @insn, if any, to pju_error(). */
void point_at(const struct pju_program *program, u32 insn);

void format_insn(const struct pju_program *program, u32 insn, char text[PJU_INSN_TEXT_SIZE]);

/* The line of C behind @insn, or NULL. */
const struct pju_line *line_of(const struct pju_program *program, u32 insn);

/* expression.c: the program and the names of --filter @value. */
int read_expression(const char *value, const struct setting *setting, struct source *source);

/* filter.c */
int compile_filter(const char *expression, const struct setting *setting,
		   struct pju_program *program);

/* What tcpdump would give the kernel for the expression behind @plain. */
int optimise_filter(const struct pju_program *plain, int link_type, struct pju_program *program);

#endif
