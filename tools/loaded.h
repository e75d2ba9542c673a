/* SPDX-License-Identifier: GPL-2.0 */
/* The programs that the kernel has loaded, and the words that name them. */
#ifndef LOADED_H
#define LOADED_H

#include "program.h"

/* An ID, a NAME or a PATH on the command line. */
struct subject {
	const char *word;
	u32 id;				/* 0 unless the word is a number */
	bool is_path;
};

/* Each id once, in the order in which they were added. The owner frees ids. */
struct id_set {
	u32 *ids;
	u32 count;
};

/* Might the same request succeed later? */
static inline bool is_temporary(int error)
{
	return error == ENOMEM || error == ENOSPC || error == EAGAIN || error == EBUSY ||
	       error == EMFILE || error == ENFILE || error == EINTR;
}

int add_id(struct id_set *set, u32 id);

/* Returns 1 and the next id above *@id, 0 if there is none, or an error. */
int next_program(u32 *id);

/* Returns the descriptor. @info may bring room for arrays. */
int open_program(u32 id, struct bpf_prog_info *info);

/* Returns DONE or MISUSED. */
int parse_subject(const char *word, struct subject *subject);

/* Returns the id of the program that is pinned at @path, or whose link is. */
int pinned_program(const char *path);

/* Returns 1 if program @id has this id or name, 0 if not, or an error. */
int is_named(u32 id, const struct subject *subject);

/* Adds every program that @word names to @set, and fails if there is none. */
int find_programs(const char *word, struct id_set *set);

/* The bytecode as the verifier left it, with its lines of C if the kernel has them. */
int read_verified(u32 id, struct pju_program *program);

#endif
