/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJ_RESERVE_H
#define PJ_RESERVE_H

#include <linux/types.h>

extern u8 pj_reserve_text[];

struct pj_area {
	unsigned long start;
	size_t size;
};

void pj_reserve_init(void);
void pj_reserve_exit(void);

/* How many bytes of blocks there may be in all, and how many more. */
size_t pj_reserve_size(void);
size_t pj_reserve_free_bytes(void);
/* The name of the setting that limits them. */
const char *pj_reserve_setting(void);

/* Where code that makes direct calls is to lie. It is empty if @size bytes would not fit. */
struct pj_area pj_reserve_near_area(size_t size);

/*
 * A block holds traps until it is written. Fails with -ENOSPC, with -ENOMEM, or
 * with -ERANGE if the block must be @near and there is room only elsewhere.
 */
void *pj_reserve_alloc(size_t size, bool near);
void pj_reserve_write(void *code, const void *bytes, size_t size);
/* No CPU may still be running in the block. */
void pj_reserve_free(void *block, size_t size);

/* Stores a pointer, in one access, in vmalloc memory that may be read-only. */
void pj_poke_pointer(void *where, void *value);

#endif
