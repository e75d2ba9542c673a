// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's verifier cannot tie a length in a register to a packet, so the
 * buffer is the value of a map, large enough that any 16-bit offset stays inside.
 * A few instructions ahead of the program set r1 and r2 from it.
 */
#include <bpf/bpf.h>
#include <linux/if_ether.h>
#include <unistd.h>

#include "baseline.h"
#include "device.h"

#define MAX_SIZE	U16_MAX
#define LOG_SIZE	0x100000

struct buffer {
	u16 size;
	u8 headroom[256];		/* puts the packet where drivers do */
	u8 packet[3 * MAX_SIZE];
};

static const struct baseline closed = {
	.program = -1, .buffer = -1, .constants = -1, .globals = -1,
};
static const u32 key;

static int create_map(u32 size)
{
	int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(key), size, 1, NULL);

	return fd < 0 ? pju_fail(-fd, "bpf(): %s", strerror(-fd)) : fd;
}

static int fill_map(int map, const void *value)
{
	int err = bpf_map_update_elem(map, &key, value, BPF_ANY);

	return err ? pju_fail(-err, "bpf(): %s", strerror(-err)) : 0;
}

/* The verifier's log ends with its reason and a line of statistics. */
static int explain(int error, char *log)
{
	char *reason = NULL;

	for (char *line = strtok(log, "\n"); line; line = strtok(NULL, "\n"))
		if (strncmp(line, "processed ", strlen("processed ")))
			reason = line;
	return pju_fail(error, "the kernel refuses it: %s",
			reason && error != ENOSPC ? reason : "too complex for its verifier");
}

static int load(const struct bpf_insn *insns, u32 count)
{
	static char log[LOG_SIZE];
	int fd;

	LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_flags = BPF_F_ANY_ALIGNMENT,
		    .log_buf = log, .log_size = sizeof(log));

	*log = '\0';
	fd = bpf_prog_load(BPF_PROG_TYPE_XDP, "predjit_bench", "GPL", insns, count, &options);
	if (fd < 0 && !*log)
		return pju_fail(-fd, "the kernel refuses it: %s", strerror(-fd));
	return fd < 0 ? explain(-fd, log) : fd;
}

static int load_wrapped(struct baseline *baseline, const struct pju_program *program)
{
	const struct bpf_insn prologue[] = {
		{ BPF_LD | BPF_IMM | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, 0, baseline->buffer },
		{ .imm = offsetof(struct buffer, packet) },
		{ BPF_LDX | BPF_MEM | BPF_H, BPF_REG_2, BPF_REG_1,
		  -(int)offsetof(struct buffer, packet), 0 },
	};
	u32 count = ARRAY_SIZE(prologue) + program->count;
	struct bpf_insn *insns = calloc(count, sizeof(*insns));

	if (!insns)
		return pju_no_memory();
	memcpy(mempcpy(insns, prologue, sizeof(prologue)), program->insns,
	       program->count * sizeof(*insns));
	for (struct bpf_insn *insn = insns; insn < insns + count; insn++) {
		if (insn->code == prologue->code && insn->src_reg == BPF_PSEUDO_MAP_IDX_VALUE) {
			insn->src_reg = BPF_PSEUDO_MAP_VALUE;
			insn->imm = insn->imm ? baseline->globals : baseline->constants;
		}
	}
	baseline->program = load(insns, count);
	free(insns);
	return min(baseline->program, 0);
}

static int create_data_map(int *map, const void *bytes, u32 size)
{
	if (!size)
		return 0;
	*map = create_map(size);
	return *map < 0 ? *map : fill_map(*map, bytes);
}

static int create_maps(struct baseline *baseline, int device, const struct pju_program *program)
{
	if (program->pointer_count)
		return pju_fail(EOPNOTSUPP, "its data holds pointers, which a map cannot");
	baseline->buffer = create_map(sizeof(struct buffer));
	if (baseline->buffer < 0)
		return baseline->buffer;
	/* Or boost --watch would take the program, and predjit would be timed against itself. */
	return pju_ioctl(device, PREDJIT_IOC_HIDE, &(struct predjit_hide) { baseline->buffer }) ?:
	       create_data_map(&baseline->constants, program->constants, program->constants_size) ?:
	       create_data_map(&baseline->globals, program->globals, program->globals_size);
}

int baseline_open(struct baseline *baseline, int device, const struct pju_program *program)
{
	struct bpf_prog_info info = {};
	u32 size = sizeof(info);
	int err;

	*baseline = closed;
	err = create_maps(baseline, device, program) ?: load_wrapped(baseline, program);
	if (!err && bpf_obj_get_info_by_fd(baseline->program, &info, &size))
		err = pju_fail(errno, "bpf(): %m");
	if (err)
		baseline_close(baseline);
	baseline->jited = info.jited_prog_len;
	return err;
}

int baseline_time(const struct baseline *baseline, const u8 *bytes, size_t size, u32 repeat, double *ns)
{
	static const u8 unread_frame[ETH_HLEN];
	static struct buffer buffer;
	int err;

	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = unread_frame,
		    .data_size_in = sizeof(unread_frame), .repeat = repeat);

	if (size > MAX_SIZE)
		return pju_fail(E2BIG, "an input has more than %u bytes", MAX_SIZE);
	buffer.size = size;
	memcpy(buffer.packet, bytes, size);
	err = fill_map(baseline->buffer, &buffer);
	if (err)
		return err;
	if (bpf_prog_test_run_opts(baseline->program, &run))
		return pju_fail(errno, "the kernel cannot run it: %m");
	*ns = run.duration;
	return 0;
}

void baseline_close(struct baseline *baseline)
{
	close(baseline->program);
	close(baseline->buffer);
	close(baseline->constants);
	close(baseline->globals);
	*baseline = closed;
}
