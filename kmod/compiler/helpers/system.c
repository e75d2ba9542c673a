// SPDX-License-Identifier: GPL-2.0
/* Expansions that read the state of the machine. */
#include "expansion.h"

/* Like this_cpu_ptr(). */
struct pj_node *pj_this_cpu_pointer(struct pj_expansion *x, struct pj_node *pointer)
{
	u64 routine = x->boost->this_cpu_routine;

	return routine ? pj_resize(x->c, pj_call(x->c, routine, &pointer, 1), pointer->bits) : pointer;
}
