// SPDX-License-Identifier: GPL-2.0
/*
 * The right results for the handlers of the file PROGRAMS, from this compiler's code for them.
 *
 *	native            names the handlers
 *	native inputs     writes a capture of random inputs
 *	native HANDLER    prints its result for each of them
 */
#include <stdio.h>
#include <string.h>

#define INPUT_COUNT	200
#define MAX_HANDLERS	32

static struct handler {
	const char *name;
	unsigned long long (*run)(unsigned char *p, unsigned long long size);
} handlers[MAX_HANDLERS];
static int handler_count;

#define HANDLER(name) \
	static u64 name(u8 *p, u64 size); \
	static __attribute__((__constructor__)) void list_##name(void) \
	{ \
		handlers[handler_count++] = (struct handler) { #name, name }; \
	} \
	static u64 name(u8 *p, u64 size)

#include PROGRAMS

static u32 next_input(u8 bytes[2 * MIN_SIZE])
{
	static u64 state = 1;

	for (int i = 0; i < 2 * MIN_SIZE; i++) {
		state = state * 6364136223846793005ULL + 1;
		bytes[i] = state >> 56;
	}
	return MIN_SIZE + bytes[2 * MIN_SIZE - 1] % MIN_SIZE;
}

static void write_capture(void)
{
	const struct { u32 magic; u16 version[2]; u32 unused[2], snapshot, link_type; } header = {
		0xa1b2c3d4, { 2, 4 }, {}, 0xffff, 1
	};
	u8 bytes[2 * MIN_SIZE];

	fwrite(&header, sizeof(header), 1, stdout);
	for (int i = 0; i < INPUT_COUNT; i++) {
		u32 size = next_input(bytes), record[] = { 0, 0, size, size };

		fwrite(record, sizeof(record), 1, stdout);
		fwrite(bytes, size, 1, stdout);
	}
}

static void print_results(const struct handler *handler)
{
	u8 bytes[2 * MIN_SIZE];

	for (int i = 0; i < INPUT_COUNT; i++)
		printf("%llu\n", handler->run(bytes, next_input(bytes)));
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "inputs"))
		write_capture();
	for (const struct handler *handler = handlers; handler->name; handler++) {
		if (argc == 1)
			puts(handler->name);
		else if (!strcmp(argv[1], handler->name))
			print_results(handler);
	}
	return 0;
}
