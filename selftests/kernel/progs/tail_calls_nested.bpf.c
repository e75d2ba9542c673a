// SPDX-License-Identifier: GPL-2.0
/* The same stages, with each tail call in a subprogram. */
#define ATTEMPT static __noinline

#include "tail_calls.bpf.c"
