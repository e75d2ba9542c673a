// SPDX-License-Identifier: GPL-2.0
/* Functions that are no handlers, then unusual ones that are. */
#include "handlers.h"

struct __sk_buff;
struct xdp_md { u32 data; };
struct context { u32 length, data, data_end; };
typedef struct xdp_md context_t;
typedef void nothing_t;

void returns_void(u8 *packet, u64 length)
{
	*packet = 0;
}

nothing_t returns_typedef(u8 *packet)
{
	*packet = 0;
}

int takes_end(u8 *data, u8 *end)
{
	return data < end;
}

int takes_length_first(u64 length, u8 *packet)
{
	return length;
}

int takes_three(u8 *packet, u64 length, int port)
{
	return port;
}

int takes_xdp(const context_t *const context)
{
	return context->data;
}

int takes_own_context(struct context *context)
{
	return context->data < context->data_end;
}

struct ethernet { u8 to[6], from[6]; u16 type; };
typedef const volatile struct ethernet *frame_t;
enum verdict { PASS, MATCH };

enum verdict takes_struct(frame_t frame, const u16 length)
{
	return frame->type == 8;
}

_Bool takes_void_pointer(void *restrict packet, int length)
{
	return length > 60;
}

s8 takes_nothing(void)
{
	return -1;
}

u8 *returns_pointer(u8 *packet)
{
	return 0;
}

#pragma clang section text = "ingress"

int takes_skb(struct __sk_buff *skb)
{
	return 2;
}
