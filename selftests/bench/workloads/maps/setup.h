/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SETUP_H
#define SETUP_H

/* A setup() that returns this is run again. */
#define SETUP_AGAIN 0x5e709a9a

#endif
