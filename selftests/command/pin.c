// SPDX-License-Identifier: GPL-2.0
/*
 *   pin xdp|syscall NAME   gives the kernel a small program, pins it and prints its id
 *   pin map NAME           pins a map
 *   pin FILE NAME          pins the programs of an object in a folder
 *   pin run NAME           runs a pinned XDP program ten times
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <stdio.h>
#include <string.h>

static int pin_program(bool xdp, const char *name, const char *path)
{
	const struct bpf_insn insns[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_5 },	/* the PPC32 JIT needs this first */
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_ktime_get_ns },
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_numa_node_id },
		{ BPF_ALU64 | BPF_MOV | BPF_K },
		{ BPF_JMP | BPF_EXIT },
	};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_flags = xdp ? 0 : BPF_F_SLEEPABLE);
	struct bpf_prog_info info = {};
	__u32 size = sizeof(info);
	int fd;

	fd = bpf_prog_load(xdp ? BPF_PROG_TYPE_XDP : BPF_PROG_TYPE_SYSCALL, name, "GPL", insns,
			   sizeof(insns) / sizeof(*insns), &options);
	if (fd < 0 || bpf_obj_pin(fd, path) || bpf_obj_get_info_by_fd(fd, &info, &size))
		return -1;
	printf("%u\n", info.id);
	return 0;
}

static int pin_object(const char *file, const char *path)
{
	struct bpf_object *object = bpf_object__open(file);

	return !object || bpf_object__load(object) || bpf_object__pin_programs(object, path);
}

static int run(const char *path)
{
	static const char frame[64];

	LIBBPF_OPTS(bpf_test_run_opts, options, .data_in = frame, .data_size_in = sizeof(frame),
		    .repeat = 10);

	return bpf_prog_test_run_opts(bpf_obj_get(path), &options);
}

int main(int argc, char **argv)
{
	char path[128];
	int failed;

	if (argc != 3)
		errx(2, "usage: pin xdp|syscall|map|run|FILE NAME");
	snprintf(path, sizeof(path), "/sys/fs/bpf/%s", argv[2]);
	if (!strcmp(argv[1], "xdp") || !strcmp(argv[1], "syscall"))
		failed = pin_program(!strcmp(argv[1], "xdp"), argv[2], path);
	else if (!strcmp(argv[1], "map"))
		failed = bpf_obj_pin(bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, 4, 4, 1, NULL), path);
	else
		failed = strcmp(argv[1], "run") ? pin_object(argv[1], path) : run(path);
	if (failed)
		err(1, "%s", argv[2]);
	return 0;
}
