// SPDX-License-Identifier: GPL-2.0
/* predjit symbols, and the search behind dump --address. */
#include <ctype.h>
#include <unistd.h>

#include "command.h"
#include "output.h"
#include "symbols.h"
#include "sysctl.h"

static int compare_addresses(const void *a, const void *b)
{
	const struct predjit_symbol *x = a, *y = b;

	return (x->address > y->address) - (x->address < y->address);
}

/* Returns the number of *@symbols, which the caller frees. */
static int read_symbols(int device, struct predjit_symbol **symbols)
{
	int count = pju_list(device, PREDJIT_IOC_LIST_SYMBOLS, sizeof(**symbols), (void **)symbols);

	if (count > 0)
		qsort(*symbols, count, sizeof(**symbols), compare_addresses);
	return count;
}

/* A line of a perf map. */
static void print_symbol(const struct predjit_symbol *symbol)
{
	printf("%llx %x ", (u64)symbol->address, symbol->size);
	print_text(stdout, *symbol->name ? symbol->name : "-");
	printf(symbol->id ? " (BPF program %u)\n" : "\n", symbol->id);
}

static void cells_for_symbol(struct table *table, const struct predjit_symbol *symbol)
{
	char address[24];

	/* Many readers of JSON round a number of 64 bits. */
	snprintf(address, sizeof(address), "%#llx", (u64)symbol->address);
	cell_text(table, address);
	cell_number(table, symbol->size);
	cell_text(table, symbol->name);
	if (symbol->id)
		cell_number(table, symbol->id);
	else
		cell_none(table);
}

int do_symbols(const struct arguments *args)
{
	static const struct column columns[] = { { "address" }, { "size" }, { "name" }, { "id" }, {} };
	struct table table = { columns, args->option[OPT_JSON] };
	struct predjit_symbol *symbols;
	int device = pju_open(), count;

	if (device < 0)
		return device;
	count = read_symbols(device, &symbols);
	close(device);
	if (count >= 0 && read_sysctl("/proc/sys/kernel/kptr_restrict") == 2)
		count = pju_fail(EPERM, "kernel.kptr_restrict is 2, which hides kernel addresses");
	for (int i = 0; i < count; i++) {
		if (table.json)
			cells_for_symbol(&table, &symbols[i]);
		else
			print_symbol(&symbols[i]);
	}
	if (count >= 0)
		table_end(&table);
	free(symbols);
	return min(count, 0);
}

/* Returns what follows the number, or NULL if there is none. */
static const char *parse_hex(const char *text, u64 *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, 16);
	return isxdigit((u8)*text) && !errno ? end : NULL;
}

int parse_place(const char *text, struct place *place)
{
	const char *plus = strrchr(text, '+'), *rest;

	*place = (struct place) { text, plus ? plus - text : 0, plus };
	/* ARM and MIPS print addresses as [<bf001234>]. */
	rest = parse_hex(plus ? plus + 1 : text + strspn(text, "[<"), &place->number);
	if (rest && plus && *rest == '/')
		rest = parse_hex(rest + 1, &place->size);
	if (rest && !rest[strspn(rest, ">],")])
		return DONE;
	return misuse("--address takes a hexadecimal address or NAME+OFFSET, not '%s'", text);
}

static u64 offset_in(const struct predjit_symbol *symbol, const struct place *place)
{
	return place->has_name ? place->number : place->number - symbol->address;
}

static bool holds_place(const struct predjit_symbol *symbol, const struct place *place)
{
	if (place->has_name && (strlen(symbol->name) != place->name_length ||
				memcmp(symbol->name, place->text, place->name_length)))
		return false;
	return offset_in(symbol, place) < symbol->size && (!place->size || place->size == symbol->size);
}

int find_place(int device, const struct place *place, struct predjit_symbol *symbol)
{
	struct predjit_symbol *symbols;
	int count = read_symbols(device, &symbols), found = 0;

	for (int i = 0; i < count; i++) {
		if (holds_place(&symbols[i], place)) {
			*symbol = symbols[i];
			found++;
		}
	}
	free(symbols);
	if (count < 0)
		return count;
	if (found > 1)
		return pju_fail(EINVAL, "%s fits %d programs; take an address from 'predjit symbols'",
				place->text, found);
	if (!found)
		return pju_fail(ENOENT, "no generated code is at %s; see 'predjit symbols'",
				place->text);
	return offset_in(symbol, place);
}
