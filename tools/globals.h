/* SPDX-License-Identifier: GPL-2.0 */
/* Shows the global variables of a loaded program by name. */
#ifndef GLOBALS_H
#define GLOBALS_H

#include "device.h"
#include "output.h"

/* Ends the row of a handler: with a cell in JSON, also after an error, or with a table below. */
int cell_globals(struct table *table, int device, const struct predjit_hook *hook);

/* A table of its own, for a program's descriptor. */
int print_globals(int device, int program);

#endif
