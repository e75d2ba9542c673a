/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BOOST_H
#define BOOST_H

#include "output.h"

/* Starts a row with the cells id, name, type and before. */
void cells_for_program(struct table *table, u32 id, const char *name, u32 type, bool was_jited);

#endif
