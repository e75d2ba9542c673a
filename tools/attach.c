// SPDX-License-Identifier: GPL-2.0
/* predjit attach and detach. */
#include <net/if.h>
#include <unistd.h>

#include "link.h"

static int find_device(const char *name, u32 *ifindex)
{
	if (!name)
		return misuse("name a network device");
	*ifindex = if_nametoindex(name);
	return *ifindex ? 0 : pju_fail(ENODEV, "no such device '%s'; 'ip link' names them", name);
}

static enum predjit_direction direction_of(const struct arguments *args)
{
	return args->option[OPT_EGRESS] ? PREDJIT_EGRESS : PREDJIT_INGRESS;
}

static int choose_action(const struct arguments *args, u32 *action)
{
	bool drop = args->option[OPT_DROP], keep = args->option[OPT_KEEP];

	if (drop + keep + !!args->option[OPT_COUNT] != 1)
		return misuse("give one action: --drop, --keep or --count");
	*action = drop ? PREDJIT_ACTION_DROP : keep ? PREDJIT_ACTION_KEEP : PREDJIT_ACTION_COUNT;
	return DONE;
}

static int attach_source(const struct source *source, struct predjit_attach *attach)
{
	int device = pju_open(), err;

	if (device < 0)
		return device;
	attach->prog_fd = load_source(device, source);
	if (attach->prog_fd < 0) {
		close(device);
		return attach->prog_fd;
	}
	err = pju_ioctl(device, PREDJIT_IOC_ATTACH, attach);
	close(attach->prog_fd);
	close(device);
	if (err == -EOPNOTSUPP)
		return pju_fail(-err, "cannot attach: the kernel needs CONFIG_NETFILTER_%s",
				attach->direction == PREDJIT_EGRESS ? "EGRESS" : "INGRESS");
	return err ? pju_fail(-err, "cannot attach: %s", pju_error()) : 0;
}

int do_attach(const struct arguments *args)
{
	struct setting setting = { .big_endian = NATIVE_BIG_ENDIAN, .device = args->subject };
	struct predjit_attach attach = {
		.flags = PREDJIT_ATTACH_REPLACE,
		.direction = direction_of(args),
	};
	struct source source;
	int err = choose_action(args, &attach.action) ?:
		  find_device(args->subject, &attach.ifindex) ?:
		  use_device_link(args, &setting) ?: read_source(args, &setting, &source);

	if (err)
		return err;
	err = attach_source(&source, &attach);
	pju_program_free(&source.program);
	return err;
}

int do_detach(const struct arguments *args)
{
	struct predjit_detach detach = { .direction = direction_of(args) };
	int device, err = find_device(args->subject, &detach.ifindex);

	if (err)
		return err;
	device = pju_open();
	if (device < 0)
		return device;
	err = pju_ioctl(device, PREDJIT_IOC_DETACH, &detach);
	close(device);
	if (err == -ENOENT)
		return pju_fail(ENOENT, "%s has no %s handler; see 'predjit list'", args->subject,
				detach.direction == PREDJIT_EGRESS ? "egress" : "ingress");
	return err ? pju_fail(-err, "cannot detach: %s", pju_error()) : 0;
}
