/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJU_OFFSETS_H
#define PJU_OFFSETS_H

#include "env.h"

/* Could the hex in @text be a dump whose lines start with offsets? */
bool pju_has_offsets(const char *text);

#endif
