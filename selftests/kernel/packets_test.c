// SPDX-License-Identifier: GPL-2.0
/*
 * The expansions of packet and checksum helpers. packets.bpf.o is loaded twice, and one copy
 * of a program is boosted. The module predjit_packets then runs both on packets of every shape.
 */
#include "bpf_support.h"
#include "harness.h"

#define PACKETS		1000
#define MODULE		"predjit_packets"

static struct bpf_object *load_program(const char *name)
{
	struct bpf_object *object = bpf_object__open("packets.bpf.o");
	struct bpf_program *program;

	if (!object)
		err(1, "packets.bpf.o");
	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(program, !strcmp(bpf_program__name(program), name));
	MUST(bpf_object__load(object));
	return object;
}

static bool agree(const struct bpf_object *reference, const struct bpf_object *subject,
		  const char *name)
{
	char command[64];

	snprintf(command, sizeof(command), "%d %d %d %d",
		 bpf_program__type(bpf_object__find_program_by_name(subject, name)),
		 program_fd(reference, name), program_fd(subject, name), PACKETS);
	return write_file("/sys/module/" MODULE "/parameters/compare", command);
}

FIXTURE(packets) {
	int old_jit;
};

FIXTURE_VARIANT(packets) {
	const char *program;
	const char *helpers[4];		/* each call of these must be expanded */
};

FIXTURE_VARIANT_ADD(packets, skb_load) { "skb_load", { "skb_load_bytes" } };
FIXTURE_VARIANT_ADD(packets, socket_load) { "socket_load", { "skb_load_bytes" } };
FIXTURE_VARIANT_ADD(packets, xdp_load) { "xdp_load", { "xdp_load_bytes" } };
FIXTURE_VARIANT_ADD(packets, skb_load_fields) { "skb_load_fields", { "skb_load_bytes" } };
FIXTURE_VARIANT_ADD(packets, load_relative) { "load_relative", { "skb_load_bytes_relative" } };
FIXTURE_VARIANT_ADD(packets, load_absolute) {
	"load_absolute", { "load_byte", "load_half", "load_word" }
};
FIXTURE_VARIANT_ADD(packets, skb_store) { "skb_store", { "skb_store_bytes" } };
FIXTURE_VARIANT_ADD(packets, xdp_store) { "xdp_store", { "xdp_store_bytes" } };
FIXTURE_VARIANT_ADD(packets, skb_pull) { "skb_pull", { "skb_pull_data" } };
FIXTURE_VARIANT_ADD(packets, l3_replace) { "l3_replace", { "l3_csum_replace" } };
FIXTURE_VARIANT_ADD(packets, l4_replace) { "l4_replace", { "l4_csum_replace" } };
FIXTURE_VARIANT_ADD(packets, l4_replace_any_flags) {
	"l4_replace_any_flags", { "l4_csum_replace" }
};
FIXTURE_VARIANT_ADD(packets, diff) { "diff", { "csum_diff" } };
FIXTURE_VARIANT_ADD(packets, offloads) {
	"offloads", { "csum_update", "get_hash_recalc", "set_hash", "set_hash_invalid" }
};
FIXTURE_VARIANT_ADD(packets, vlan) { "vlan", { "skb_vlan_push", "skb_vlan_pop" } };
FIXTURE_VARIANT_ADD(packets, xdp_adjust) {
	"xdp_adjust", { "xdp_adjust_head", "xdp_adjust_meta", "xdp_adjust_tail", "xdp_get_buff_len" }
};
FIXTURE_VARIANT_ADD(packets, neighbours) {
	"neighbours", { "skb_load_bytes", "skb_store_bytes", "l3_csum_replace", "l4_csum_replace" }
};

FIXTURE_SETUP(packets)
{
	if (!have_bpf_syscall())
		SKIP(return, "the kernel lacks CONFIG_BPF_SYSCALL");
	/* The interpreter is the more reliable reference, where the kernel has one. */
	self->old_jit = set_jit("enable", 0);
	ASSERT_EQ(0, insert_module(MODULE ".ko", ""));
}

FIXTURE_TEARDOWN(packets)
{
	set_jit("enable", self->old_jit);
	remove_module(MODULE);
}

/* A kernel with KASAN and kmemleak takes long over each packet. */
TEST_F(packets, agree_with_the_kernel)
{
	struct bpf_object *reference = load_program(variant->program);
	struct bpf_object *subject = load_program(variant->program);
	int bpf = program_fd(subject, variant->program);

	ASSERT_EQ(0, boost(bpf)) TH_LOG("%s", pju_error());
	for (size_t i = 0; i < ARRAY_SIZE(variant->helpers) && variant->helpers[i]; i++) {
		const char *helper = variant->helpers[i];

		EXPECT_LT(0, count_calls(bpf, helper, PREDJIT_CALL_EXPANDED)) TH_LOG("%s", helper);
		EXPECT_EQ(0, count_calls(bpf, helper, PREDJIT_CALL_KEPT)) TH_LOG("%s", helper);
	}
	EXPECT_TRUE(agree(reference, subject, variant->program));
	EXPECT_EQ(0, unboost(bpf));
}

TEST_HARNESS_MAIN
