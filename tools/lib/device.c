// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/ioctl.h>

#include "device.h"

int pju_open(void)
{
	int device = open(PREDJIT_DEVICE, O_RDWR | O_CLOEXEC);

	if (device >= 0)
		return device;
	if (errno == ENOENT || errno == ENODEV || errno == ENXIO)
		return pju_fail(errno, "%s: the module is not loaded; run 'modprobe predjit'",
				PREDJIT_DEVICE);
	if (errno == EACCES || errno == EPERM)
		return pju_fail(errno, "%s: no permission; run as root, outside any user namespace",
				PREDJIT_DEVICE);
	return pju_fail(errno, "%s: %m", PREDJIT_DEVICE);
}

int pju_ioctl(int device, unsigned long request, void *argument)
{
	int result = ioctl(device, request, argument);

	if (result < 0 && errno == ENOTTY)
		return pju_fail(ENOTTY, "the loaded module is older than this command; reload it");
	return result < 0 ? pju_fail(errno, "%m") : result;
}

static int with_reason(int result, const char *log)
{
	return result < 0 && *log ? pju_fail(-result, "%s", log) : result;
}

int pju_load(int device, const struct pju_program *program, struct predjit_load *load)
{
	char log[PREDJIT_LOG_SIZE] = "";

	load->door = program->door == PJ_DOOR_CLASSIC ? PREDJIT_DOOR_CLASSIC : PREDJIT_DOOR_RAW;
	load->flags |= PREDJIT_COMPILE_RESULT_BITS(program->result_bits);
	load->insns = pju_pointer(program->insns);
	load->insn_count = program->count;
	load->constants = pju_pointer(program->constants);
	load->constants_size = program->constants_size;
	load->globals = pju_pointer(program->globals);
	load->globals_size = program->globals_size;
	load->pointers = pju_pointer(program->pointers);
	load->pointer_count = program->pointer_count;
	load->description = pju_pointer(program->description);
	load->description_size = program->description_size;
	load->log = pju_pointer(log);
	load->log_size = sizeof(log);
	return with_reason(pju_ioctl(device, PREDJIT_IOC_LOAD, load), log);
}

int pju_boost(int device, struct predjit_boost *boost)
{
	char log[PREDJIT_LOG_SIZE] = "";

	boost->log = pju_pointer(log);
	boost->log_size = sizeof(log);
	return with_reason(pju_ioctl(device, PREDJIT_IOC_BOOST, boost), log);
}

int pju_link(int device, struct predjit_link *link)
{
	char log[PREDJIT_LOG_SIZE] = "";

	link->log = pju_pointer(log);
	link->log_size = sizeof(log);
	return with_reason(pju_ioctl(device, PREDJIT_IOC_LINK, link), log);
}

int pju_attach(int device, struct predjit_attach *attach)
{
	char log[PREDJIT_LOG_SIZE] = "";

	attach->log = pju_pointer(log);
	attach->log_size = sizeof(log);
	return with_reason(pju_ioctl(device, PREDJIT_IOC_ATTACH, attach), log);
}

int pju_read_code(int device, struct predjit_info *info, u8 **code, u32 **origins)
{
	int err = pju_ioctl(device, PREDJIT_IOC_INFO, info);

	if (err)
		return err;
	*code = malloc(info->code_size);
	*origins = malloc(info->code_size);
	*info = (struct predjit_info) {
		.prog = info->prog,
		.flags = info->flags,
		.code_address = info->code_address,
		.code = pju_pointer(*code),
		.origins = pju_pointer(*origins),
		.code_capacity = info->code_size,
	};
	/* A stub has no origins. */
	if (*origins)
		memset(*origins, 0xff, info->code_capacity);
	err = *code && *origins ? pju_ioctl(device, PREDJIT_IOC_INFO, info) : pju_no_memory();
	if (!err && info->code_size > info->code_capacity)
		err = pju_fail(EAGAIN, "the program changed while it was read");
	if (err) {
		free(*code);
		free(*origins);
		*code = NULL;
		*origins = NULL;
	}
	return err;
}

/* @list starts the request's argument. */
static int read_list(int device, unsigned long request, struct predjit_list *list, void **entries)
{
	int err;

	*entries = NULL;
	list->count = 16;
	do {
		free(*entries);
		*entries = calloc(list->count, list->entry_size);
		list->entries = pju_pointer(*entries);
		list->capacity = list->count;
		err = *entries ? pju_ioctl(device, request, list) : pju_no_memory();
	} while (!err && list->count > list->capacity);
	if (!err)
		return list->count;
	free(*entries);
	*entries = NULL;
	return err;
}

int pju_list(int device, unsigned long request, size_t entry_size, void **entries)
{
	struct predjit_list list = { .entry_size = entry_size };

	return read_list(device, request, &list, entries);
}

int pju_list_targets(int device, int bpf_fd, u32 **ids)
{
	struct predjit_list_targets request = { .list.entry_size = sizeof(**ids), .bpf_fd = bpf_fd };

	return read_list(device, PREDJIT_IOC_LIST_TARGETS, &request.list, (void **)ids);
}

int pju_list_calls(int device, u32 id, struct predjit_call **calls)
{
	struct predjit_list_calls request = { .list.entry_size = sizeof(**calls), .id = id };

	return read_list(device, PREDJIT_IOC_LIST_CALLS, &request.list, (void **)calls);
}
