// SPDX-License-Identifier: GPL-2.0
/*
 * Each object is loaded twice, and one copy is boosted for a while. Verdicts,
 * packet bytes and map contents must agree before, during and after. The
 * objects named linux_* are the kernel's own selftests.
 */
#include <arpa/inet.h>

#include "test_run.h"
#include "harness.h"

#define PACKETS		24

/* The kernel's ARM JIT leaves the upper half of a packet pointer undefined, so its results vary. */
#ifdef __arm__
#define KERNEL_JIT_RELIABLE	false
#else
#define KERNEL_JIT_RELIABLE	true
#endif

FIXTURE(twins) {
	struct bpf_object *reference, *subject;
	int old_jit;
};

FIXTURE_VARIANT(twins) {
	const char *file;
	bool jit; /* of the subject; the reference is interpreted if it can be */
};

FIXTURE_VARIANT_ADD(twins, helpers_interpreted) { "helpers.bpf.o", false };
FIXTURE_VARIANT_ADD(twins, helpers_jited) { "helpers.bpf.o", true };
FIXTURE_VARIANT_ADD(twins, tunnel_interpreted) { "linux_test_xdp.bpf.o", false };
FIXTURE_VARIANT_ADD(twins, tunnel_jited) { "linux_test_xdp.bpf.o", true };
FIXTURE_VARIANT_ADD(twins, trim_interpreted) { "linux_test_xdp_adjust_tail_shrink.bpf.o", false };
FIXTURE_VARIANT_ADD(twins, trim_jited) { "linux_test_xdp_adjust_tail_shrink.bpf.o", true };
FIXTURE_VARIANT_ADD(twins, balancer_interpreted) { "linux_test_l4lb_noinline.bpf.o", false };
FIXTURE_VARIANT_ADD(twins, balancer_jited) { "linux_test_l4lb_noinline.bpf.o", true };

/* The address and key of the service that the kernel's tunnel and load balancer look up. */
struct service {
	u32 address[4];
	u16 port, family;
	u8 protocol;
};

static void add_services(struct bpf_object *object)
{
	int tunnels = bpf_object__find_map_fd_by_name(object, "vip2tnl");
	int balanced = bpf_object__find_map_fd_by_name(object, "vip_map");
	struct service key;
	struct {
		u32 source[4], destination[4];
		u16 family;
		u8 mac[6];
	} tunnel = { { 1, 2, 3, 4 }, { 5, 6, 7, 8 }, 0, "abcde" };

	memset(&key, 0, sizeof(key));
	key.protocol = IPPROTO_TCP;
	if (balanced >= 0)
		MUST(bpf_map_update_elem(balanced, &key, (u32[]){ 0, 5 }, BPF_ANY));
	for (int i = 0; tunnels >= 0 && i < 2; i++) {
		key.family = i ? AF_INET : AF_INET6;
		tunnel.family = key.family;
		MUST(bpf_map_update_elem(tunnels, &key, &tunnel, BPF_ANY));
	}
}

FIXTURE_SETUP(twins)
{
	const char *obstacle;

	if (access(variant->file, R_OK))
		SKIP(return, "built without the kernel's source");
#if defined(__powerpc__) && !defined(__powerpc64__)
	if (variant->jit)
		SKIP(return, "the kernel's PPC32 JIT can overrun its buffer on these programs");
#endif
	obstacle = choose_kernel_jit(variant->jit, &self->old_jit);
	if (obstacle)
		SKIP(return, "%s", obstacle);

	/* Per-CPU maps agree only if both twins run on one CPU. */
	stay_on_this_cpu();
	self->subject = load_object(variant->file);
	set_jit("enable", 0);
	self->reference = load_object(variant->file);
	add_services(self->subject);
	add_services(self->reference);
}

FIXTURE_TEARDOWN(twins)
{
	set_jit("enable", self->old_jit);
	request(PREDJIT_IOC_UNBOOST, &(struct predjit_unboost){ .flags = PREDJIT_UNBOOST_ALL });
}

static void compare(struct __test_metadata *_metadata, struct bpf_object *reference,
		    struct bpf_object *subject, const char *phase)
{
	struct bpf_map *map, *twin = NULL;
	struct bpf_program *program;

	bpf_object__for_each_program(program, subject) {
		const char *name = bpf_program__name(program);

		for (int i = 0; i < PACKETS; i++) {
			struct outcome wanted, got;
			u8 packet[MAX_PACKET];
			size_t size = make_packet(packet);

			wanted = run_packet(program_fd(reference, name), packet, size);
			got = run_packet(bpf_program__fd(program), packet, size);
			ASSERT_EQ(0, wanted.error ?: got.error) TH_LOG("%s, %s", name, phase);
			ASSERT_EQ(wanted.verdict, got.verdict) TH_LOG("%s, %s", name, phase);
			ASSERT_EQ(wanted.size, got.size) TH_LOG("%s, %s", name, phase);
			ASSERT_EQ(0, memcmp(wanted.bytes, got.bytes, got.size))
				TH_LOG("%s, %s", name, phase);
		}
	}
	bpf_object__for_each_map(map, subject) {
		twin = bpf_object__next_map(reference, twin);
		ASSERT_TRUE(maps_agree(bpf_map__fd(map), bpf_map__fd(twin)))
			TH_LOG("%s, %s", bpf_map__name(map), phase);
	}
}

TEST_F(twins, agree)
{
	bool original_reliable = KERNEL_JIT_RELIABLE || !variant->jit;
	struct bpf_program *program;

	srand(1);
	if (original_reliable)
		compare(_metadata, self->reference, self->subject, "before");
	bpf_object__for_each_program(program, self->subject) {
		ASSERT_EQ(0, boost(bpf_program__fd(program)))
			TH_LOG("%s: %s", bpf_program__name(program), pju_error());
	}
	compare(_metadata, self->reference, self->subject, "during");
	bpf_object__for_each_program(program, self->subject) {
		ASSERT_EQ(0, unboost(bpf_program__fd(program)));
	}
	if (original_reliable)
		compare(_metadata, self->reference, self->subject, "after");
}

TEST_HARNESS_MAIN
