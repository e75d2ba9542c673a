/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJ_RESERVE_H
#define PJ_RESERVE_H

#include <linux/types.h>

extern u8 pj_reserve_text[];

int pj_reserve_init(void);
void pj_reserve_exit(void);

void *pj_reserve_start(void);
size_t pj_reserve_size(void);
size_t pj_reserve_free_bytes(void);

/* A block holds traps until it is written. NULL if there is no room. */
void *pj_reserve_alloc(size_t size);
void pj_reserve_write(void *code, const void *bytes, size_t size);
/* No CPU may still be running in the block. */
void pj_reserve_free(void *block, size_t size);

/* Stores a pointer, in one access, in vmalloc memory that may be read-only. */
void pj_poke_pointer(void *where, void *value);

#endif
