// SPDX-License-Identifier: GPL-2.0
/* Links the pointers that a raw program's constants and globals start with. */
#include "front.h"

static void add_address(u8 *bytes, u64 address, bool big_endian)
{
	unsigned int sum = 0;

	for (unsigned int i = 0; i < sizeof(address); i++, address >>= 8, sum >>= 8) {
		u8 *byte = &bytes[big_endian ? sizeof(address) - 1 - i : i];

		sum += *byte + (u8)address;
		*byte = sum;
	}
}

u32 pj_link_pointers(struct pj_request *request, u8 *constants, u8 *globals,
		     const struct predjit_pointer *pointers, u32 count)
{
	for (u32 i = 0; i < count; i++) {
		enum pj_region holder = pj_data_region(request, pointers[i].holder);
		enum pj_region target = pj_data_region(request, pointers[i].target);
		u64 offset = pointers[i].offset;

		if (!target || offset + sizeof(u64) > pj_data_size(request, holder))
			return i;
		add_address((holder == PJ_GLOBALS_REGION ? globals : constants) + offset,
			    target == PJ_GLOBALS_REGION ? request->globals_address :
							  request->constants_address,
			    request->target.big_endian);
		request->pointer_holders |= BIT(holder);
		request->pointer_targets |= BIT(target);
	}
	return count;
}
