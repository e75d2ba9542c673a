/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XDP_CASES_H
#define XDP_CASES_H

#include "suite.h"

const char *xdp_cases(struct tester *tester, const struct plan *plan);

#endif
