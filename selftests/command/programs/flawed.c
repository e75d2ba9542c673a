// SPDX-License-Identifier: GPL-2.0
/* One function for each message about an object. */

const char *const words[2] = { "yes", "no" };
unsigned int counter;

#pragma clang section bss = ".maps"
struct { int (*type)[2]; } flows;

long uses_map(void)
{
	return (long)&flows;
}

unsigned int uses_variable(void)
{
	return counter++;
}

int uses_pointers(const char *data, unsigned long length)
{
	return *words[length & 1];
}

int uses_undefined(const char *data)
{
	return __builtin_memcmp(data, data + 64, *data) + 1;
}

int wild_pointer(const char *const *data)
{
	return **data;
}

int unchecked(const unsigned char *data)
{
	return data[20];
}

#pragma clang section text = "xdp"

int for_the_kernel(void)
{
	return 2;
}

#pragma clang section text = "" bss = ".bss.large" data = ".data.functions"

char too_large[(1 << 20) + 1];
int (*callback)(void) = for_the_kernel;

int uses_too_much(const unsigned char *data)
{
	return too_large[*data]++;
}

int uses_function_pointer(void)
{
	return !callback;
}
