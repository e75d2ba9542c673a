// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading the module. */
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include <linux/module.h>

#include "boost/boost.h"
#include "device.h"
#include "machine.h"
#include "net/hook.h"
#include "program.h"
#include "reserve.h"
#include "symbols.h"

static int __init predjit_init(void)
{
	const char *obstacle = pj_machine_probe();
	int error;

	if (obstacle) {
		pr_err("%s\n", obstacle);
		return -ENODEV;
	}
	pj_machine.word_bits = BITS_PER_LONG;
	pj_machine.big_endian = IS_ENABLED(CONFIG_CPU_BIG_ENDIAN);

	pj_reserve_init();
	error = pj_programs_init();
	if (error)
		return error;
	error = pj_hooks_init();
	if (error)
		goto exit_programs;
	error = pj_device_init();
	if (error)
		goto exit_hooks;
	pj_symbols_init();
	return 0;

exit_hooks:
	pj_hooks_exit();
exit_programs:
	pj_programs_exit();
	return error;
}

static void __exit predjit_exit(void)
{
	pj_symbols_exit();
	pj_device_exit();
	pj_boost_exit();
	pj_hooks_exit();
	pj_programs_exit();
	pj_reserve_exit();
}

module_init(predjit_init);
module_exit(predjit_exit);

MODULE_DESCRIPTION("Optimising BPF JIT for ARM, MIPS and PowerPC");
MODULE_LICENSE("GPL");
