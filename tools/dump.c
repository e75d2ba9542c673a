// SPDX-License-Identifier: GPL-2.0
/* predjit dump: the code that the module makes, or would make on another CPU. */
#include <unistd.h>

#include "boost_state.h"
#include "link.h"
#include "offline.h"
#include "symbols.h"

static int read_native(int device, struct native *native)
{
	return pju_ioctl(device, PREDJIT_IOC_TARGET, &native->target) ?:
	       pju_read_code(device, &native->info, &native->code, &native->origins);
}

static int compile_here(const struct arguments *args, struct source *source,
			struct native *native)
{
	struct setting setting = { .big_endian = NATIVE_BIG_ENDIAN };
	int device, fd, err = use_named_link(args, &setting) ?: read_source(args, &setting, source);

	if (err)
		return err;
	device = pju_open();
	if (device < 0)
		return pju_fail(-device, "%s, or name a CPU with --target", pju_error());
	fd = load_source(device, source);
	if (fd >= 0) {
		native->info.prog = fd;
		err = read_native(device, native);
		close(fd);
	}
	close(device);
	return fd < 0 ? fd : err;
}

/* A verified call holds an address. The module knows which helper is there. */
static int number_helpers(int device, u32 id, struct pju_program *program)
{
	struct predjit_call *calls;
	int count = pju_list_calls(device, id, &calls);

	for (int i = 0; i < count; i++)
		if (calls[i].insn < program->count)
			program->insns[calls[i].insn].imm = calls[i].helper;
	free(calls);
	return min(count, 0);
}

/* The bytecode behind the code that @info has described. */
static int read_bytecode(int device, const struct predjit_info *info, struct pju_program *program)
{
	struct predjit_info again = { .flags = PREDJIT_INFO_ADDRESS };

	if (info->id)
		return read_verified(info->id, program) ?: number_helpers(device, info->id, program);
	if (info->door == PREDJIT_DOOR_BOOST)
		return 0;
	program->door = info->door;
	program->count = info->insn_count;
	program->insns = calloc(program->count, sizeof(*program->insns));
	again.code_address = info->code_address;
	again.bytecode = pju_pointer(program->insns);
	again.bytecode_capacity = program->count;
	return program->insns ? pju_ioctl(device, PREDJIT_IOC_INFO, &again) : pju_no_memory();
}

static int choose_boosted(int device, const char *word, struct predjit_info *info)
{
	struct id_set set = {};
	int err = find_boosted(device, word, &set);

	if (!err && set.count > 1) {
		err = pju_fail(EINVAL, "%u boosted programs are named %s; give one of their ids:",
			       set.count, word);
		for (u32 i = 0; i < set.count; i++)
			pju_set_error("%s %u", pju_error(), set.ids[i]);
	}
	if (!err)
		*info = (struct predjit_info) { set.ids[0], PREDJIT_INFO_BOOSTED };
	free(set.ids);
	return err;
}

static int choose_place(int device, const struct place *place, struct native *native)
{
	int offset = find_place(device, place, &native->symbol);

	if (offset < 0)
		return offset;
	native->mark = offset;
	native->info.flags = PREDJIT_INFO_ADDRESS;
	native->info.code_address = native->symbol.address;
	return 0;
}

/* Reads code that the module holds already, as @option names it. */
static int read_installed(const struct arguments *args, enum option_id option,
			  struct pju_program *program, struct native *native)
{
	const char *word = args->option[option];
	bool boosted = option == OPT_BOOSTED;
	struct subject subject;
	struct place place;
	int device, err;

	for (int id = 0; id < OPTION_TOTAL; id++)
		if (args->file || (args->option[id] && id != option && id != OPT_BYTECODE))
			return misuse("--%s goes with nothing but --bytecode",
				      boosted ? "boosted" : "address");
	if (boosted ? parse_subject(word, &subject) : parse_place(word, &place))
		return MISUSED;
	device = pju_open();
	if (device < 0)
		return device;
	err = boosted ? choose_boosted(device, word, &native->info) :
			choose_place(device, &place, native);
	if (!err)
		err = read_native(device, native);
	if (!err && (!boosted || args->option[OPT_BYTECODE]))
		err = read_bytecode(device, &native->info, program);
	close(device);
	return err;
}

int do_dump(const struct arguments *args)
{
	struct source source = {};
	struct native native = {};
	int err;

	if (args->option[OPT_BOOSTED])
		err = read_installed(args, OPT_BOOSTED, &source.program, &native);
	else if (args->option[OPT_ADDRESS])
		err = read_installed(args, OPT_ADDRESS, &source.program, &native);
	else if (args->option[OPT_TARGET])
		err = compile_offline(args, &source, &native);
	else if (args->option[OPT_IR])
		err = misuse("--ir needs --target; 'predjit targets' names the CPUs");
	else
		err = compile_here(args, &source, &native);

	if (!err && (args->option[OPT_BYTECODE] || args->option[OPT_ADDRESS]))
		err = print_annotated(&native, &source.program);
	else if (!err && !args->option[OPT_IR])
		err = print_code(&native);
	free(native.code);
	free(native.origins);
	pju_program_free(&source.program);
	return err;
}
