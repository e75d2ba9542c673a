// SPDX-License-Identifier: GPL-2.0
/* From 13 cases on, clang 22 makes a jump table at -mcpu=v4. */
#include "case.h"

u64 entry(u8 *data, u64 length)
{
	if (length < 58)
		return 0;
	switch (data[34]) {
	case 0:
		return data[38] + 1;
	case 1:
		return data[39] * 3;
	case 2:
		return data[40] ^ 0x55;
	case 3:
		return data[35] == 4 ? 7 : 8;
	case 4:
		return length - 34;
	case 5:
		return data[41] << 2;
	case 6:
		return data[42] | 0x100;
	case 7:
		return data[43] >> 1;
	case 8:
		return length > 60 ? 100 : 101;
	case 9:
		return data[44] & 15;
	case 10:
		return data[45] + data[46];
	case 11:
		return data[22];
	case 12:
		return data[47] - 1;
	case 13:
		return data[48] / 3;
	case 14:
		return data[49] % 5;
	}
	return 999;
}
