/* SPDX-License-Identifier: GPL-2.0 */
/* What types_test.c and its programs agree on. */
#ifndef PROGS_TYPES_H
#define PROGS_TYPES_H

#define SERVICE_PORT	7000
#define OTHER_PORT	7001		/* nothing is bound to it */
#define OWN_LEVEL	0x1234		/* of a socket option that only a program knows */
#define UNWANTED	'x'		/* a message that starts with it is dropped */

#endif
