// SPDX-License-Identifier: GPL-2.0
/* predjit dump: the code that the module makes, or would make on another CPU. */
#include <unistd.h>

#include "link.h"
#include "offline.h"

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

static int read_boosted(const struct arguments *args, struct native *native)
{
	int device, err;

	for (int id = 0; id < OPTION_TOTAL; id++)
		if (args->file || (args->option[id] && id != OPT_BOOSTED && id != OPT_BYTECODE))
			return misuse("--boosted goes with nothing but --bytecode");
	if (parse_number(args->option[OPT_BOOSTED], "ID", S32_MAX, &native->info.prog))
		return MISUSED;
	device = pju_open();
	if (device < 0)
		return device;
	native->info.flags = PREDJIT_INFO_BOOSTED;
	err = read_native(device, native);
	close(device);
	if (err == -ENOENT)
		return pju_fail(ENOENT, "program %u is not boosted; see 'predjit list'",
				native->info.prog);
	return err;
}

int do_dump(const struct arguments *args)
{
	struct source source = {};
	struct native native = {};
	int err;

	if (args->option[OPT_BOOSTED])
		err = read_boosted(args, &native);
	else if (args->option[OPT_TARGET])
		err = compile_offline(args, &source, &native);
	else if (args->option[OPT_IR])
		err = misuse("--ir needs --target; 'predjit targets' names the CPUs");
	else
		err = compile_here(args, &source, &native);

	if (!err) {
		if (args->option[OPT_BYTECODE])
			err = print_annotated(&native, &source.program);
		else if (!args->option[OPT_IR])
			err = print_code(&native);
		free(native.code);
		free(native.origins);
	}
	pju_program_free(&source.program);
	return err;
}
