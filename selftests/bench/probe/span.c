// SPDX-License-Identifier: GPL-2.0
/* Marks the spans that the plugin counts. */
#include <linux/compiler.h>
#include <linux/stringify.h>

#include "marks.h"
#include "span.h"

#if defined(CONFIG_ARM)
#define MARK(which)	".inst " __stringify(ARM_##which)
#define RETURN		"bx lr"
#elif defined(CONFIG_MIPS)
#define MARK(which)	".word " __stringify(MIPS_##which)
#define RETURN		".set push; .set noreorder; jr $31; nop; .set pop"
#else
#define MARK(which)	".long " __stringify(POWERPC_##which)
#define RETURN		"blr"
#endif

/* In assembly, so that its cost is known whatever the kernel's compiler flags are. */
void only_return(void);
asm(".pushsection .text; .balign 4; .globl only_return; .type only_return, %function\n"
	"only_return: " RETURN "\n"
	".popsection");

u32 next_span;

void span_begin(void)
{
	next_span++;
	asm volatile(MARK(BEGIN) ::: "memory");
}

void span_end(void)
{
	asm volatile(MARK(END) ::: "memory");
}

/* There is one copy of this, so that both spans hold the same instructions but the callee's. */
static noinline __noclone u32 marked_call(const void *function, const struct call *call)
{
	u64 (*wide)(void *, void *, void *, void *) = function;
	u32 (*narrow)(void *, void *, void *, void *) = function;
	void *const *args = call->args;
	u32 result;

	span_begin();
	if (call->wide)
		result = wide(args[0], args[1], args[2], args[3]);
	else
		result = narrow(args[0], args[1], args[2], args[3]);
	span_end();
	return result;
}

u32 span_call(const struct call *call)
{
	marked_call(only_return, call);
	return marked_call(call->function, call);
}
