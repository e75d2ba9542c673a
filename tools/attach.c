// SPDX-License-Identifier: GPL-2.0
/* predjit attach and detach. */
#include <net/if.h>
#include <unistd.h>

#include "link.h"
#include "name.h"
#include "netdev.h"

/* Every return type holds this many bits, so a result within them has no stray ones. */
#define NARROWEST_RESULT 8

static int choose_device(const struct arguments *args, u32 *ifindex, u32 *direction)
{
	if (!args->subject)
		return misuse("name a network device");
	/* To the module, an empty name means no name. */
	if (args->option[OPT_NAME] && !*args->option[OPT_NAME])
		return misuse("the handler's name is empty");
	*direction = args->option[OPT_EGRESS] ? PREDJIT_EGRESS : PREDJIT_INGRESS;
	return find_device(args->subject, ifindex);
}

static int choose_action(const struct arguments *args, u32 *action)
{
	bool drop = args->option[OPT_DROP], keep = args->option[OPT_KEEP];

	if (drop + keep + !!args->option[OPT_COUNT] != 1)
		return misuse("give one action: --drop, --keep or --count");
	*action = drop ? PREDJIT_ACTION_DROP : keep ? PREDJIT_ACTION_KEEP : PREDJIT_ACTION_COUNT;
	return DONE;
}

/* The standard input and the shell's pipes have the same paths whatever they hold. */
static bool is_stream(const char *path)
{
	return !strcmp(path, "-") || !strcmp(path, "/dev/stdin") ||
	       !strncmp(path, "/dev/fd/", strlen("/dev/fd/")) ||
	       !strncmp(path, "/proc/", strlen("/proc/"));
}

static int choose_name(const struct arguments *args, const struct source *source, char *name)
{
	if (args->option[OPT_NAME])
		name_from_text(name, args->option[OPT_NAME]);
	else if (source->path && !is_stream(source->path))
		return name_from_file(name, source->path, source->program.function);
	else if (args->option[OPT_FILTER])
		name_from_text(name, source->name);
	else
		name_from_code(name, &source->program);
	return 0;
}

static int check_result(int device, int program, const struct source *source)
{
	struct predjit_info info = { .prog = program };
	int err;

	if (!result_is_unknown(source))
		return 0;
	err = pju_ioctl(device, PREDJIT_IOC_INFO, &info);
	if (err || info.result_width <= NARROWEST_RESULT)
		return err;
	return pju_fail(EINVAL, "%s has no BTF, so stray bits in its result could match; %s",
			source->name,
			"build with -g, or state the return type's width, as in --result-bits 32");
}

static int cannot_attach(const struct arguments *args, int err)
{
	return err ? pju_fail(-err, "cannot attach to %s: %s", args->subject, pju_error()) : 0;
}

static int attach_source(const struct arguments *args, int device, const struct source *source,
			 struct predjit_attach *attach)
{
	int err;

	attach->flags = args->option[OPT_REPLACE] ? PREDJIT_ATTACH_REPLACE : PREDJIT_ATTACH_ADD;
	attach->flags |= source->program.wire_vlan ? PREDJIT_ATTACH_WIRE_VLAN : 0;
	attach->budget = source->budget;
	attach->prog_fd = load_source(device, source);
	if (attach->prog_fd < 0)
		return attach->prog_fd;
	err = check_result(device, attach->prog_fd, source) ?:
	      choose_name(args, source, attach->name) ?:
	      cannot_attach(args, pju_attach(device, attach));
	close(attach->prog_fd);
	return err;
}

static int read_and_attach(const struct arguments *args, int device, struct predjit_attach *attach)
{
	struct predjit_link link = { .ifindex = attach->ifindex, .direction = attach->direction };
	char short_name[IF_NAMESIZE];
	struct setting setting = {
		.big_endian = NATIVE_BIG_ENDIAN,
		.device = if_indextoname(attach->ifindex, short_name),
	};
	struct source source;
	int err = cannot_attach(args, pju_link(device, &link)) ?:
		  use_device_link(args, &link, &setting) ?: read_source(args, &setting, &source);

	if (err)
		return err;
	err = attach_source(args, device, &source, attach);
	pju_program_free(&source.program);
	return err;
}

int do_attach(const struct arguments *args)
{
	struct predjit_attach attach = {};
	int device, err = choose_action(args, &attach.action) ?:
			  choose_device(args, &attach.ifindex, &attach.direction);

	if (err)
		return err;
	device = pju_open();
	if (device < 0)
		return device;
	err = read_and_attach(args, device, &attach);
	close(device);
	return err;
}

/* Puts a handler's whole name in place of the end of its path. */
static int complete_name(int device, struct predjit_detach *detach)
{
	const struct predjit_hook *found = NULL;
	struct predjit_hook *hooks;
	int count = pju_list(device, PREDJIT_IOC_LIST_HOOKS, sizeof(*hooks), (void **)&hooks);
	int err = min(count, 0);

	for (int i = 0; !err && i < count; i++) {
		if (hooks[i].ifindex != detach->ifindex || hooks[i].direction != detach->direction ||
		    !name_ends_with(hooks[i].handler_name, detach->name))
			continue;
		if (found)
			err = pju_fail(EINVAL, "both %s and %s have that name; give one in full",
				       found->handler_name, hooks[i].handler_name);
		found = &hooks[i];
	}
	if (!err && found)
		memcpy(detach->name, found->handler_name, sizeof(detach->name));
	free(hooks);
	return err;
}

static int detach_handlers(const struct arguments *args, int device, struct predjit_detach *detach)
{
	const char *direction = detach->direction == PREDJIT_EGRESS ? "egress" : "ingress";
	int err = pju_ioctl(device, PREDJIT_IOC_DETACH, detach);

	if (err == -ENOENT && *detach->name)
		err = complete_name(device, detach) ?: pju_ioctl(device, PREDJIT_IOC_DETACH, detach);
	if (err == -ENOENT && *detach->name)
		return pju_fail(ENOENT, "%s has no %s handler '%s'; see 'predjit list'",
				args->subject, direction, detach->name);
	if (err == -ENOENT)
		return pju_fail(ENOENT, "%s has no %s handler; see 'predjit list'", args->subject,
				direction);
	return err ? pju_fail(-err, "cannot detach: %s", pju_error()) : 0;
}

int do_detach(const struct arguments *args)
{
	struct predjit_detach detach = {};
	int device, err = DONE;

	if (!args->option[OPT_ALL])
		err = choose_device(args, &detach.ifindex, &detach.direction);
	else if (args->subject || args->option[OPT_NAME] || args->option[OPT_EGRESS])
		err = misuse("--all stands alone; 'detach DEV' removes all of a device's handlers");
	if (err)
		return err;
	detach.flags = args->option[OPT_ALL] ? PREDJIT_DETACH_ALL : 0;
	name_from_text(detach.name, args->option[OPT_NAME] ?: "");
	device = pju_open();
	if (device < 0)
		return device;
	err = detach_handlers(args, device, &detach);
	close(device);
	return err;
}
