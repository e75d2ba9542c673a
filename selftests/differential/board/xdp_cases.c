// SPDX-License-Identifier: GPL-2.0
/* The cases that are libbpf programs. Each must be boosted, and give its right results then. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include "device.h"
#include "xdp_cases.h"

#define PACKET_SIZE 64

static bool gives_right_results(struct tester *tester, const struct bpf_program *program)
{
	for (u8 first = 0; first < 4; first++) {
		u8 packet[PACKET_SIZE] = { first };
		struct bpf_test_run_opts test = {
			.sz = sizeof(test),
			.data_in = packet,
			.data_size_in = sizeof(packet),
		};
		u32 right = (first + PACKET_SIZE + 1) & 2;

		tester->runs++;
		tester->compared_runs++;
		if (bpf_prog_test_run_opts(bpf_program__fd(program), &test))
			return fail(tester, "%s: cannot run: %m", bpf_program__name(program));
		if (test.retval != right)
			return fail(tester, "%s: result %u, expected %u",
				    bpf_program__name(program), test.retval, right);
	}
	return true;
}

const char *xdp_cases(struct tester *tester, const struct plan *plan)
{
	struct bpf_program *program;
	struct bpf_object *object;
	char path[4096];
	int device;

	if (tester->lacks_boost)
		return "the kernel has no BPF system call";
	snprintf(path, sizeof(path), "%s/three_frames.bpf.o", plan->cases);
	object = bpf_object__open(path);
	if (!object || bpf_object__load(object)) {
		fail(tester, "%s: %m", path);
		bpf_object__close(object);
		return NULL;
	}
	device = pju_open();
	bpf_object__for_each_program(program, object) {
		struct predjit_boost boost = { .bpf_fd = bpf_program__fd(program) };

		tester->programs++;
		if (pju_boost(device, &boost))
			fail(tester, "%s: %s", bpf_program__name(program), pju_error());
		else
			gives_right_results(tester, program);
	}
	close(device);
	bpf_object__close(object);
	return NULL;
}
