/* SPDX-License-Identifier: GPL-2.0 */
/* Handlers that give the same results from clang's bytecode and from gcc's native code. */
#ifndef HANDLERS_H
#define HANDLERS_H

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef signed char s8;
typedef short s16;
typedef int s32;
typedef long long s64;

#define MIN_SIZE	32		/* of every input */
#define OUTLINE		static __attribute__((__noinline__))

/* native.c defines it so that it also lists the handler. */
#ifndef HANDLER
#define HANDLER(name) u64 name(u8 *p, u64 size)
#endif

#endif
