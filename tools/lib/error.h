/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A function of this library that fails returns a negative errno, leaves
 * nothing to free, and puts the reason in words in pju_error().
 */
#ifndef PJU_ERROR_H
#define PJU_ERROR_H

#include "env.h"

/* The reason for the last failure. It may quote raw input. */
const char *pju_error(void);

/* Sets the reason, which may quote the previous one. */
__printf(1, 2) void pju_set_error(const char *format, ...);

#define pju_fail(error, ...) ({ int __error = (error); pju_set_error(__VA_ARGS__); -__error; })
#define pju_no_memory() pju_fail(ENOMEM, "out of memory")

#endif
