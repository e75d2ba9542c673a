/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJ_BOOST_H
#define PJ_BOOST_H

#include <linux/err.h>
#include <linux/slab.h>

#include "program.h"

#ifdef CONFIG_BPF_SYSCALL

int pj_boost(struct predjit_boost *request, struct predjit_options *options);
int pj_unboost(u32 id);
void pj_unboost_all(void);
void pj_boost_exit(void);

/* Our version of a boosted program, with a reference. */
struct predjit_prog *pj_boost_get_program(u32 id);
/* An array of struct predjit_boosted for kvfree(), or NULL. */
void *pj_boost_snapshot(u32 *count);
/* An array for kvfree(), or an error. */
struct predjit_call *pj_boost_list_calls(u32 id, u32 *count);
u32 *pj_list_targets(int bpf_fd, u32 *count);
/* An array of struct predjit_refusal for kvfree(), or NULL. */
void *pj_refusal_snapshot(u32 *count);
int pj_hide_map(int fd);

#else

static inline int pj_boost(struct predjit_boost *request, struct predjit_options *options)
{
	return pj_refuse_load(options, -EOPNOTSUPP, "this kernel lacks CONFIG_BPF_SYSCALL");
}

static inline int pj_unboost(u32 id)
{
	return -ENOENT;
}

static inline void pj_unboost_all(void)
{
}

static inline void pj_boost_exit(void)
{
}

static inline struct predjit_prog *pj_boost_get_program(u32 id)
{
	return ERR_PTR(-ENOENT);
}

static inline void *pj_boost_snapshot(u32 *count)
{
	*count = 0;
	return ZERO_SIZE_PTR;
}

static inline struct predjit_call *pj_boost_list_calls(u32 id, u32 *count)
{
	return ERR_PTR(-ENOENT);
}

static inline u32 *pj_list_targets(int bpf_fd, u32 *count)
{
	return ERR_PTR(-EBADF);
}

static inline void *pj_refusal_snapshot(u32 *count)
{
	return pj_boost_snapshot(count);
}

static inline int pj_hide_map(int fd)
{
	return -EBADF;
}

#endif
#endif
