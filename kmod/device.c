// SPDX-License-Identifier: GPL-2.0
/* /dev/predjit: privileges, and moving each ioctl's arguments in and out. */
#include <linux/anon_inodes.h>
#include <linux/capability.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "boost/boost.h"
#include "device.h"
#include "machine.h"
#include "net/hook.h"
#include "program.h"
#include "reserve.h"
#include "runtime.h"
#include "symbols.h"

union argument {
	struct predjit_target target;
	struct predjit_load load;
	struct predjit_run run;
	struct predjit_info info;
	struct predjit_attach attach;
	struct predjit_detach detach;
	struct predjit_list list;
	struct predjit_boost boost;
	struct predjit_unboost unboost;
	struct predjit_link link;
	struct predjit_list_calls calls;
	struct predjit_hide hide;
	struct predjit_globals globals;
	struct predjit_list_targets targets;
};

static int release_program(struct inode *inode, struct file *file)
{
	predjit_free(file->private_data);
	return 0;
}

static const struct file_operations program_fops = {
	.owner = THIS_MODULE,
	.release = release_program,
};

static struct predjit_prog *get_program(int fd)
{
	struct predjit_prog *prog = ERR_PTR(-EBADF);
	struct file *file = fget(fd);

	if (!file)
		return prog;
	if (file->f_op == &program_fops)
		prog = pj_prog_get(file->private_data);
	fput(file);
	return prog;
}

/* Copies out a structure that the caller may know in a shorter or a longer form. */
static int put_struct(void __user *to, size_t user_size, const void *from, size_t size)
{
	if (copy_to_user(to, from, min(size, user_size)))
		return -EFAULT;
	return user_size > size && clear_user(to + size, user_size - size) ? -EFAULT : 0;
}

static int put_log(u64 address, u32 size, const char *log)
{
	size_t length;

	if (!size)
		return 0;
	length = strnlen(log, size - 1);
	return put_struct(u64_to_user_ptr(address), length + 1, log, length);
}

static int ioctl_target(union argument *argument)
{
	argument->target = (struct predjit_target) {
		.family = pj_machine_family,
		.word_bits = pj_machine.word_bits,
		.big_endian = pj_machine.big_endian,
		.features = pj_machine.features,
		.reserve_size = pj_reserve_size(),
		.reserve_free = pj_reserve_free_bytes(),
	};
	return 0;
}

void *pj_duplicate_from_user(u64 address, size_t size)
{
	void *copy = kvmalloc(size, PJ_GFP);

	if (!copy)
		return ERR_PTR(-ENOMEM);
	if (!copy_from_user(copy, u64_to_user_ptr(address), size))
		return copy;
	kvfree(copy);
	return ERR_PTR(-EFAULT);
}

static struct predjit_prog *compile_for_user(const struct predjit_load *load,
					     struct predjit_options *options)
{
	struct pj_source source = { .options = options, .from_ioctl = true };
	struct predjit_prog *prog;
	void *insns, *constants;
	int error;

	if (load->door != PREDJIT_DOOR_RAW && load->door != PREDJIT_DOOR_CLASSIC)
		error = pj_refuse_load(options, -EINVAL, "the door must be raw or classic");
	else if (!memchr(load->name, 0, sizeof(load->name)))
		error = pj_refuse_load(options, -EINVAL, "the name does not end in a NUL");
	else if (load->reserved || load->reserved2)
		error = pj_refuse_load(options, -EINVAL, "a reserved field is set");
	else if (load->budget > PREDJIT_MAX_BUDGET)
		error = pj_refuse_load(options, -EINVAL, "the budget is %u; the limit is %u",
				       load->budget, PREDJIT_MAX_BUDGET);
	else
		error = pj_check_size(load->insn_count, options);
	if (error)
		return ERR_PTR(error);

	static_assert(sizeof(struct bpf_insn) == sizeof(struct sock_filter));
	insns = pj_duplicate_from_user(load->insns, load->insn_count * sizeof(struct bpf_insn));
	if (IS_ERR(insns))
		return ERR_CAST(insns);
	constants = pj_duplicate_from_user(load->constants, load->constants_size);
	if (IS_ERR(constants)) {
		kvfree(insns);
		return ERR_CAST(constants);
	}

	options->constants = constants;
	source.request.door = load->door;
	source.request.insns = insns;
	source.request.count = load->insn_count;
	source.request.budget = load->budget;
	source.request.skb = &pj_skb_layout;
	prog = pj_compile_with_globals(&source, load);
	kvfree(constants);
	kvfree(insns);
	return prog;
}

static int ioctl_load(union argument *argument)
{
	struct predjit_load *load = &argument->load;
	char log[PREDJIT_LOG_SIZE] = "";
	struct predjit_options options = {
		.name = load->name,
		.constants_size = load->constants_size,
		.flags = load->flags,
		.disabled_passes = load->disabled_passes,
		.log = log,
		.log_size = sizeof(log),
		.refused_insn = PREDJIT_NO_INSN,
	};
	struct predjit_prog *prog;
	int fd;

	if (put_log(load->log, load->log_size, log))
		return -EFAULT;
	prog = compile_for_user(load, &options);
	load->refused_insn = options.refused_insn;
	if (prog == ERR_PTR(-ENOMEM) && !log[0])
		pj_refuse_load(&options, -ENOMEM, "the kernel has too little memory for it");
	if (IS_ERR(prog))
		return put_log(load->log, load->log_size, log) ?: PTR_ERR(prog);

	fd = anon_inode_getfd("predjit", &program_fops, prog, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		predjit_free(prog);
	return fd;
}

static int ioctl_run(union argument *argument)
{
	struct predjit_prog *prog = get_program(argument->run.prog_fd);
	int error;

	if (IS_ERR(prog))
		return PTR_ERR(prog);
	error = pj_run_for_user(prog, &argument->run);
	predjit_free(prog);
	return error;
}

/* Returns the program with a reference. */
static struct predjit_prog *get_described(const struct predjit_info *info, struct pj_symbol *symbol)
{
	struct predjit_prog *prog;

	if (info->flags == PREDJIT_INFO_ADDRESS)
		return pj_get_symbol(info->code_address, symbol);
	if (info->flags & ~PREDJIT_INFO_BOOSTED)
		return ERR_PTR(-EINVAL);
	prog = info->flags ? pj_boost_get_program(info->prog) : get_program(info->prog);
	if (!IS_ERR(prog))
		*symbol = pj_main_symbol(prog);
	return prog;
}

/* Copies nothing unless both sides exist. */
static int put_optional(u64 address, const void *from, size_t size)
{
	return address && from && copy_to_user(u64_to_user_ptr(address), from, size) ? -EFAULT : 0;
}

static int ioctl_info(union argument *argument)
{
	struct predjit_info *info = &argument->info;
	struct predjit_prog *prog;
	struct pj_symbol symbol;
	int error;
	u32 size;

	if (info->reserved)
		return -EINVAL;
	prog = get_described(info, &symbol);
	if (IS_ERR(prog))
		return PTR_ERR(prog);

	predjit_describe(prog, info);
	info->code_address = (unsigned long)symbol.code;
	info->code_size = symbol.size;
	info->result_width = prog->image.result_width;
	info->unaligned_size = predjit_unaligned_size(prog);
	info->id = prog->bpf_id;
	size = min(info->code_capacity, symbol.size);
	error = put_optional(info->code, symbol.code, size) ?:
		put_optional(info->origins, symbol.origins, size) ?:
		put_optional(info->bytecode, prog->bytecode,
			     min(info->bytecode_capacity, prog->insn_count) * sizeof(struct bpf_insn));
	predjit_free(prog);
	return error;
}

static int ioctl_globals(union argument *argument)
{
	struct predjit_globals *globals = &argument->globals;
	struct predjit_prog *prog = ERR_PTR(-EINVAL);
	int error;

	if (!globals->flags && !globals->ifindex && !globals->direction && !globals->name[0])
		prog = get_program(globals->prog_fd);
	else if (globals->flags == PREDJIT_GLOBALS_OF_HANDLER && !globals->prog_fd &&
		 globals->direction <= PREDJIT_EGRESS &&
		 memchr(globals->name, 0, sizeof(globals->name)))
		prog = pj_hook_get_program(globals->ifindex, globals->direction, globals->name);
	if (IS_ERR(prog))
		return PTR_ERR(prog);
	error = pj_globals_to_user(&prog->globals, globals);
	predjit_free(prog);
	return error;
}

static int ioctl_link(union argument *argument)
{
	struct predjit_link *link = &argument->link;
	const char *reason = "";
	int error;

	if (link->flags || link->direction > PREDJIT_EGRESS)
		return -EINVAL;
	error = pj_hook_describe_link(link, &reason);
	return put_log(link->log, link->log_size, reason) ?: error;
}

static int ioctl_attach(union argument *argument)
{
	const u32 placement = PREDJIT_ATTACH_REPLACE | PREDJIT_ATTACH_ADD;
	const struct predjit_attach *attach = &argument->attach;
	struct predjit_prog *prog;
	const char *reason = "";
	int error;

	if (put_log(attach->log, attach->log_size, reason))
		return -EFAULT;
	if (attach->flags & ~(placement | PREDJIT_ATTACH_WIRE_VLAN) ||
	    (attach->flags & placement) == placement || attach->reserved ||
	    attach->direction > PREDJIT_EGRESS || attach->action > PREDJIT_ACTION_KEEP ||
	    attach->budget > PREDJIT_MAX_BUDGET || !memchr(attach->name, 0, sizeof(attach->name)))
		return -EINVAL;
	prog = get_program(attach->prog_fd);
	if (IS_ERR(prog))
		return PTR_ERR(prog);
	error = pj_hook_attach(prog, attach, &reason);
	predjit_free(prog);
	return error ? put_log(attach->log, attach->log_size, reason) ?: error : 0;
}

static int ioctl_detach(union argument *argument)
{
	const struct predjit_detach *detach = &argument->detach;

	if (detach->reserved || detach->direction > PREDJIT_EGRESS ||
	    !memchr(detach->name, 0, sizeof(detach->name)))
		return -EINVAL;
	if (!detach->flags)
		return pj_hook_detach(detach);
	if (detach->flags != PREDJIT_DETACH_ALL || detach->ifindex || detach->direction ||
	    detach->name[0])
		return -EINVAL;
	pj_hook_detach_all();
	return 0;
}

/*
 * Copies out and frees list->count @entries, which may be an error instead. They are a
 * snapshot, so that no lock is held while user memory faults in.
 */
static int put_list(const struct predjit_list *list, void *entries, size_t size)
{
	void __user *to = u64_to_user_ptr(list->entries);
	int error = 0;
	u32 i;

	if (IS_ERR_OR_NULL(entries))
		return entries ? PTR_ERR(entries) : -ENOMEM;
	for (i = 0; i < min(list->count, list->capacity) && !error; i++, to += list->entry_size)
		error = put_struct(to, list->entry_size, entries + i * size, size);
	kvfree(entries);
	return error;
}

static bool is_valid_list(const struct predjit_list *list)
{
	return !list->flags && list->entry_size <= PAGE_SIZE &&
	       (list->entry_size || !list->capacity);
}

static int put_snapshot(struct predjit_list *list, void *(*snapshot)(u32 *count), size_t size)
{
	return is_valid_list(list) ? put_list(list, snapshot(&list->count), size) : -EINVAL;
}

static int ioctl_list_hooks(union argument *argument)
{
	return put_snapshot(&argument->list, pj_hook_snapshot, sizeof(struct predjit_hook));
}

static int ioctl_list_boosts(union argument *argument)
{
	return put_snapshot(&argument->list, pj_boost_snapshot, sizeof(struct predjit_boosted));
}

static int ioctl_list_refusals(union argument *argument)
{
	return put_snapshot(&argument->list, pj_refusal_snapshot, sizeof(struct predjit_refusal));
}

static int ioctl_list_symbols(union argument *argument)
{
	return put_snapshot(&argument->list, pj_symbol_snapshot, sizeof(struct predjit_symbol));
}

static int ioctl_list_targets(union argument *argument)
{
	struct predjit_list *list = &argument->targets.list;

	if (!is_valid_list(list) || argument->targets.reserved)
		return -EINVAL;
	return put_list(list, pj_list_targets(argument->targets.bpf_fd, &list->count), sizeof(u32));
}

static int ioctl_list_calls(union argument *argument)
{
	struct predjit_list *list = &argument->calls.list;

	if (!is_valid_list(list) || argument->calls.reserved)
		return -EINVAL;
	return put_list(list, pj_boost_list_calls(argument->calls.id, &list->count),
			sizeof(struct predjit_call));
}

static int ioctl_boost(union argument *argument)
{
	struct predjit_boost *boost = &argument->boost;
	char log[PREDJIT_LOG_SIZE] = "";
	struct predjit_options options = {
		.flags = boost->flags,
		.disabled_passes = boost->disabled_passes,
		.log = log,
		.log_size = sizeof(log),
		.refused_insn = PREDJIT_NO_INSN,
	};
	int error;

	if (put_log(boost->log, boost->log_size, log))
		return -EFAULT;
	if (boost->boost_flags & ~PREDJIT_BOOST_UNATTENDED || boost->reserved)
		return -EINVAL;
	boost->was_jited = 0;
	boost->code_size = 0;
	error = pj_boost(boost, &options);
	boost->refused_insn = options.refused_insn;
	return error ? put_log(boost->log, boost->log_size, log) ?: error : 0;
}

static int ioctl_unboost(union argument *argument)
{
	const struct predjit_unboost *unboost = &argument->unboost;

	if (!unboost->flags)
		return pj_unboost(unboost->id);
	if (unboost->flags != PREDJIT_UNBOOST_ALL || unboost->id)
		return -EINVAL;
	pj_unboost_all();
	return 0;
}

static int ioctl_hide(union argument *argument)
{
	return argument->hide.flags ? -EINVAL : pj_hide_map(argument->hide.map_fd);
}

/* In the order of their numbers. */
static const struct command {
	unsigned int number;
	int (*run)(union argument *argument);
} commands[] = {
	{ PREDJIT_IOC_TARGET, ioctl_target },
	{ PREDJIT_IOC_LOAD, ioctl_load },
	{ PREDJIT_IOC_RUN, ioctl_run },
	{ PREDJIT_IOC_INFO, ioctl_info },
	{ PREDJIT_IOC_ATTACH, ioctl_attach },
	{ PREDJIT_IOC_DETACH, ioctl_detach },
	{ PREDJIT_IOC_LIST_HOOKS, ioctl_list_hooks },
	{ PREDJIT_IOC_BOOST, ioctl_boost },
	{ PREDJIT_IOC_UNBOOST, ioctl_unboost },
	{ PREDJIT_IOC_LIST_BOOSTS, ioctl_list_boosts },
	{ PREDJIT_IOC_LINK, ioctl_link },
	{ PREDJIT_IOC_LIST_CALLS, ioctl_list_calls },
	{ PREDJIT_IOC_LIST_REFUSALS, ioctl_list_refusals },
	{ PREDJIT_IOC_LIST_SYMBOLS, ioctl_list_symbols },
	{ PREDJIT_IOC_HIDE, ioctl_hide },
	{ PREDJIT_IOC_GLOBALS, ioctl_globals },
	{ PREDJIT_IOC_LIST_TARGETS, ioctl_list_targets },
};

static long device_ioctl(struct file *file, unsigned int number, unsigned long address)
{
	void __user *user = (void __user *)address;
	size_t size, user_size = _IOC_SIZE(number);
	bool has_output = _IOC_DIR(number) & _IOC_READ;
	const struct command *command;
	union argument argument;
	int result;

	/* Checked on each call, as an open descriptor can be handed to anyone. */
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (_IOC_NR(number) >= ARRAY_SIZE(commands))
		return -ENOTTY;
	command = &commands[array_index_nospec(_IOC_NR(number), ARRAY_SIZE(commands))];
	if ((number ^ command->number) & ~IOCSIZE_MASK)
		return -ENOTTY;

	size = _IOC_SIZE(command->number);
	if (_IOC_DIR(number) & _IOC_WRITE) {
		result = copy_struct_from_user(&argument, size, user, user_size);
		if (result)
			return result;
		/* Check that the result can be copied out, before anything changes. */
		if (has_output && put_struct(user, user_size, &argument, size))
			return -EFAULT;
	}

	result = command->run(&argument);
	if (has_output && put_struct(user, user_size, &argument, size))
		return -EFAULT;
	return result;
}

static int device_open(struct inode *inode, struct file *file)
{
	return capable(CAP_SYS_ADMIN) ? nonseekable_open(inode, file) : -EPERM;
}

static const struct file_operations device_fops = {
	.owner = THIS_MODULE,
	.open = device_open,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "predjit",
	.fops = &device_fops,
	.mode = 0600,
};

int __init pj_device_init(void)
{
	return misc_register(&device);
}

void pj_device_exit(void)
{
	misc_deregister(&device);
}
