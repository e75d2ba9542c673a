// SPDX-License-Identifier: GPL-2.0
/* One function for each message about an object. */
#define SECTION(name) __attribute__((__section__(name)))

struct { int (*type)[2]; } flows SECTION(".maps");
const char *const words[2] SECTION(".rodata.words") = { "yes", "no" };
unsigned int counter;

int elsewhere(void);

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

int uses_undefined(void)
{
	return elsewhere() + 1;
}

SECTION("xdp") int for_the_kernel(void)
{
	return 2;
}

int wild_pointer(const char *const *data)
{
	return **data;
}

int unchecked(const unsigned char *data)
{
	return data[20];
}
