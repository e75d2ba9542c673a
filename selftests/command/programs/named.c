// SPDX-License-Identifier: GPL-2.0
/* XDP programs whose names the kernel cuts to the same 15 characters. */
#define XDP __attribute__((section("xdp")))

XDP int a_long_program_name_one(void *context)
{
	return 1;
}

XDP int a_long_program_name_two(void *context)
{
	return 2;
}
