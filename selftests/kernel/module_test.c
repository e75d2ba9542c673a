// SPDX-License-Identifier: GPL-2.0
/* The exported API, the code reserve, and unloading. */
#include <sys/mman.h>
#include <sys/syscall.h>

#include "harness.h"

#define SMALL_RESERVE	"reserve_kb=8"
#define SMALL_SIZE	8192

/* The test module makes one check as it loads, and logs any line that fails. */
static int check_in_kernel(const char *parameters)
{
	return insert_module("predjit_test.ko", parameters) ?: remove_module("predjit_test");
}

TEST(exported_api)
{
	EXPECT_EQ(0, check_in_kernel("check=api"));
}

TEST(code_is_not_writable)
{
	int error = check_in_kernel("check=read_only");

	if (error == -EOPNOTSUPP)
		SKIP(return, "this kernel leaves the text of all modules writable");
	EXPECT_EQ(0, error);
}

TEST(handler_comes_before_later_hooks)
{
	struct link link;

	open_link(&link);
	ASSERT_EQ(0, attach(load_last_byte(PREDJIT_DOOR_RAW), link.far, PREDJIT_INGRESS,
			    PREDJIT_ACTION_COUNT, 0));
	ASSERT_EQ(0, insert_module("predjit_test.ko", "check=rival"));
	send_frame(&link, FRAME_SIZE, 1);
	EXPECT_TRUE(EVENTUALLY(read_hook(link.far, PREDJIT_INGRESS).matches == 1));
	EXPECT_EQ(0, remove_module("predjit_test"));
}

TEST(open_program_holds_the_module)
{
	int prog = load_last_byte(PREDJIT_DOOR_RAW);

	close_device();
	EXPECT_EQ(-EWOULDBLOCK, remove_module("predjit"));
	EXPECT_EQ(7, run_on(prog, "\7", 1));
}

TEST(unloading_detaches_handlers)
{
	int prog = load_last_byte(PREDJIT_DOOR_RAW);
	struct link link;

	open_link(&link);
	ASSERT_EQ(0, attach(prog, link.far, PREDJIT_INGRESS, PREDJIT_ACTION_DROP, 0));
	ASSERT_EQ(0, attach(prog, link.near, PREDJIT_EGRESS, PREDJIT_ACTION_DROP, 0));
	close(prog);
	send_frame(&link, FRAME_SIZE, 1);

	reload_predjit("");
	EXPECT_EQ(0, count_hooks());
	send_frame(&link, FRAME_SIZE, 2);
	EXPECT_EQ(2, receive_last_byte(link.receiver));
}

/*
 * A 32-bit process gets the page tables of vmalloc space as it faults on them. So nothing that a
 * page fault calls may lie in the module. The maps push it beyond what the child has seen.
 */
TEST(older_process_survives_a_page_fault)
{
	union bpf_attr filler = {
		.map_type = BPF_MAP_TYPE_ARRAY, .key_size = 4, .value_size = 256,
		.max_entries = 1024, .map_flags = BPF_F_MMAPABLE,
	};
	int loaded[2];
	pid_t child;

	MUST(pipe(loaded));
	child = MUST(fork());
	if (!child) {
		char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), byte;

		close(loaded[1]);
		*page = read(loaded[0], &byte, 1);
		_exit(*page);
	}
	for (int i = 0; i < 40; i++) {
		if (syscall(SYS_bpf, BPF_MAP_CREATE, &filler, sizeof(filler)) < 0)
			SKIP(return, "cannot make a map: %s", strerror(errno));
	}
	reload_predjit("");
	close(loaded[1]);
	EXPECT_TRUE(child_succeeded(child));
}

FIXTURE(small_reserve) {
};

FIXTURE_SETUP(small_reserve)
{
	reload_predjit(SMALL_RESERVE);
	close_device();
}

/* In the parent, by when the test's descriptors have gone. */
FIXTURE_TEARDOWN_PARENT(small_reserve)
{
	reload_predjit("");
}

static int load_constant(int value)
{
	struct bpf_insn insns[] = { MOV(0, value), EXIT };
	struct pju_program program = { .insns = insns, .count = ARRAY_SIZE(insns) };

	return pju_load(device(), &program, &(struct predjit_load){});
}

TEST_F(small_reserve, fills_and_is_reused)
{
	int progs[SMALL_SIZE / 8], count = 0;

	ASSERT_EQ(SMALL_SIZE, reserve_free());
	while ((progs[count] = load_constant(count)) >= 0)
		ASSERT_LT(++count, ARRAY_SIZE(progs));
	EXPECT_EQ(-ENOSPC, progs[count]);
	EXPECT_CONTAINS(pju_error(), "reserve is full");

	/* A load waits for the grace period of the blocks that it needs. */
	for (int i = 0; i < count; i += 2)
		close(progs[i]);
	for (int i = 0; i < count; i += 2)
		ASSERT_LE(0, (progs[i] = load_constant(1000 + i)));
	for (int i = 0; i < count; i++) {
		EXPECT_EQ(i % 2 ? i : 1000 + i, run_on(progs[i], NULL, 0));
		close(progs[i]);
	}
	EXPECT_TRUE(EVENTUALLY(reserve_free() == SMALL_SIZE));
}

TEST_F(small_reserve, dead_namespace_gives_its_code_back)
{
	int prog = load_constant(1);

	enter_namespace();
	ASSERT_EQ(0, attach(prog, 1, PREDJIT_INGRESS, PREDJIT_ACTION_COUNT, 0));
	close(prog);
	EXPECT_LT(reserve_free(), SMALL_SIZE);
	enter_namespace();
	EXPECT_TRUE(EVENTUALLY(reserve_free() == SMALL_SIZE));
}

TEST_HARNESS_MAIN
