// SPDX-License-Identifier: GPL-2.0
/*
 * The module's compiler, run inside the command. The code is only to be read:
 * addresses and sk_buff offsets differ from kernel to kernel, so those here are
 * merely of the usual size.
 */
#include <strings.h>

#include "link.h"
#include "dump_ir.h"
#include "offline.h"
#include "output.h"
#include "target.h"

#define RESERVE_ADDRESS		0xffffffffc0100000ULL
#define RESERVE_SIZE		0x100000
#define DATA_OFFSET		0x1240		/* so that the globals lie at no round address */
#define ROUTINE_SPACING		0x100

/* The passes that the first @length characters of @name stand for. */
static u64 passes_named(const char *name, size_t length, bool only_optional)
{
	bool all = length == strlen("all") && !strncasecmp(name, "all", length);
	u64 passes = 0;

	for (unsigned int pass = 0; pj_pass_name(pass); pass++) {
		const char *known = pj_pass_name(pass);

		if (only_optional && !pj_pass_optional(pass))
			continue;
		if (all || (strlen(known) == length && !strncasecmp(known, name, length)))
			passes |= BIT_ULL(pass);
	}
	return passes;
}

int parse_passes(const char *names, bool only_optional, u64 *passes)
{
	*passes = 0;
	while (names) {
		int length = strcspn(names, ", ");
		u64 named = passes_named(names, length, only_optional);

		if (!named)
			return misuse("no %spass '%.*s'; 'predjit passes' names them",
				      only_optional ? "optional " : "", length, names);
		*passes |= named;
		names += length + strspn(names + length, ", ");
		if (!*names)
			break;
	}
	return DONE;
}

static void describe_skb(struct pj_skb_layout *skb)
{
	*skb = (struct pj_skb_layout) { .len = 80, .data_len = 84, .data = 160 };
	for (size_t i = 0; i < ARRAY_SIZE(skb->ancillary); i++)
		skb->ancillary[i].supported = i != SKF_AD_PAY_OFFSET / 4;
}

static void describe_kernel(struct pj_request *request)
{
	u64 reserve = request->target.word_bits == 64 ? RESERVE_ADDRESS : (u32)RESERVE_ADDRESS;

	request->reserve_address = reserve;
	request->reserve_size = RESERVE_SIZE;
	for (int i = 0; i < PJ_ROUTINE_COUNT; i++)
		request->routines[i] = reserve - (i + 1) * ROUTINE_SPACING;
	request->constants_address = reserve + RESERVE_SIZE;
	request->globals_address = request->constants_address + PREDJIT_MAX_CONSTANTS + DATA_OFFSET;
}

static int keep_image(const struct pj_request *request, const struct pj_image *image,
		      struct native *native)
{
	*native = (struct native) {
		.target = pju_describe_target(&request->target),
		.info = {
			.code_size = image->size,
			.insn_count = request->count,
			.frame_size = image->frame_size,
			.guards = image->guards,
			.metered_loops = image->metered_loops,
		},
		.code = malloc(image->size),
		.origins = malloc(image->size),
	};
	if (!native->code || !native->origins)
		return pju_no_memory();
	memcpy(native->code, image->code, image->size);
	memcpy(native->origins, image->origins, image->size);
	return 0;
}

static int compile(const struct pj_target *cpu, const struct source *source, u64 dump_passes,
		   struct native *native)
{
	const struct pju_program *program = &source->program;
	char log[PREDJIT_LOG_SIZE] = "";
	struct pj_skb_layout skb;
	struct pj_request request = {
		.target = *cpu,
		.door = program->door,
		.insns = program->insns,
		.count = program->count,
		.constants = program->constants,
		.constants_size = program->constants_size,
		.globals_size = program->globals_size,
		.result_bits = program->result_bits,
		.ip_aligned = true,	/* as the module does at first */
		.skb = &skb,
		.extended = program->door == PJ_DOOR_CLASSIC,
		.takes_budget = true,
		.budget = source->budget,
		.disabled_passes = source->disabled_passes,
		.check = true,
		.log = log,
		.log_size = sizeof(log),
		.dump = pju_dump_ir,
		.dump_owner = &(struct pju_dump){ dump_passes, "" },
	};
	struct pj_image image = { .refused_insn = PJ_NO_INSN };
	int err;

	describe_skb(&skb);
	describe_kernel(&request);
	pj_link_pointers(&request, program->constants, program->globals, program->pointers,
			 program->pointer_count);
	err = pj_compile(&request, &image);
	if (err) {
		pju_set_error("refused: %s", *log ? log : strerror(-err));
		point_at(program, image.refused_insn);
		return err;
	}
	pj_link(cpu, &image, request.reserve_address);
	err = keep_image(&request, &image, native);
	pj_image_free(&image);
	return err;
}

int compile_offline(const struct arguments *args, struct source *source, struct native *native)
{
	const struct pju_target *target = pju_find_target(args->option[OPT_TARGET]);
	struct setting setting = {};
	u64 dump_passes;

	if (!target)
		return misuse("no target '%s'; 'predjit targets' names them",
			      args->option[OPT_TARGET]);
	setting.big_endian = target->cpu.big_endian;
	return parse_passes(args->option[OPT_IR], false, &dump_passes) ?:
	       use_named_link(args, &setting) ?: read_source(args, &setting, source) ?:
	       compile(&target->cpu, source, dump_passes, native);
}

int do_passes(const struct arguments *args)
{
	static const struct column columns[] = { { "pass", 16 }, { "optional", 0 }, {} };
	struct table table = { .columns = columns, .json = args->option[OPT_JSON] };

	for (unsigned int pass = 0; pj_pass_name(pass); pass++) {
		cell_text(&table, pj_pass_name(pass));
		cell_flag(&table, pj_pass_optional(pass));
	}
	table_end(&table);
	return DONE;
}

int do_targets(const struct arguments *args)
{
	static const struct column columns[] = {
		{ "target", 13 }, { "clang", 5 }, { "cpu", 0 }, {}
	};
	struct table table = { .columns = columns, .json = args->option[OPT_JSON] };

	for (const struct pju_target *target = pju_targets; target->name; target++) {
		cell_text(&table, target->name);
		cell_text(&table, target->cpu.big_endian ? "bpfeb" : "bpfel");
		cell_text(&table, target->description);
	}
	table_end(&table);
	return DONE;
}
