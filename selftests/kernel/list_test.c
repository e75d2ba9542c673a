// SPDX-License-Identifier: GPL-2.0
/* The list of named handlers that a device has in each direction. */
#include <sched.h>

#include "harness.h"
#include "net_support.h"

FIXTURE(list) {
	struct link link;
};

FIXTURE_SETUP(list)
{
	stay_on_this_cpu();
	open_link(&self->link);
}

FIXTURE_TEARDOWN(list)
{
}

#define ADD_TO_FAR(prog, ...)	ADD_HANDLER(prog, self->link.far, PREDJIT_INGRESS, __VA_ARGS__)
#define DETACH(...)		request(PREDJIT_IOC_DETACH, &(struct predjit_detach){ __VA_ARGS__ })

/* The handlers' names, in the order that they are listed. */
static const char *names(void)
{
	struct predjit_hook *hooks;
	int count = list_handlers(&hooks);
	static char text[256];
	char *end = text;

	*end = '\0';
	for (int i = 0; i < count; i++)
		end += sprintf(end, i ? " %s" : "%s", hooks[i].handler_name);
	free(hooks);
	return text;
}

/* Appends a hexadecimal digit to the frame's last byte. */
static int load_appender(int digit)
{
	return RAW(ADD(1, 2), LOAD(BPF_B, 0, 1, -1), INSN(BPF_ALU64 | BPF_LSH | BPF_K, 0, 0, 0, 4),
		   INSN(BPF_ALU64 | BPF_OR | BPF_K, 0, 0, 0, digit),
		   INSN(BPF_STX | BPF_MEM | BPF_B, 1, 0, -1, 0), EXIT);
}

static int load_equals(u8 last)
{
	return CLASSIC(BPF_STMT(BPF_LD | BPF_B | BPF_ABS, FRAME_SIZE - 1),
		       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, last, 0, 1),
		       BPF_STMT(BPF_RET | BPF_K, 1), BPF_STMT(BPF_RET | BPF_K, 0));
}

static int round_trip(const struct link *link)
{
	send_frame(link, FRAME_SIZE, 0);
	return receive_last_byte(link->receiver);
}

TEST_F(list, runs_in_order_and_a_name_keeps_its_place)
{
	ASSERT_EQ(0, ADD_TO_FAR(load_appender(1), "a", COUNT));
	ASSERT_EQ(0, ADD_TO_FAR(load_appender(2), "b", COUNT));
	EXPECT_EQ(0x12, round_trip(&self->link));

	ASSERT_EQ(0, ADD_TO_FAR(load_appender(3), "a", COUNT));
	EXPECT_STREQ("a b", names());
	EXPECT_EQ(0x32, round_trip(&self->link));
	EXPECT_EQ(1, read_handler("a").packets);
	EXPECT_EQ(2, read_handler("b").packets);
}

TEST_F(list, every_rule_holds_and_a_drop_ends_the_list)
{
	ASSERT_EQ(0, ADD_TO_FAR(load_last_byte(PREDJIT_DOOR_RAW), "nonzero", KEEP));
	ASSERT_EQ(0, ADD_TO_FAR(load_equals(1), "one", DROP));
	ASSERT_EQ(0, ADD_TO_FAR(load_equals(2), "two", DROP));
	for (u8 last = 0; last <= 3; last++)
		send_frame(&self->link, FRAME_SIZE, last);
	EXPECT_EQ(3, receive_last_byte(self->link.receiver));
	EXPECT_EQ(4, read_handler("nonzero").packets);
	EXPECT_EQ(3, read_handler("one").packets);
	EXPECT_EQ(2, read_handler("two").packets);

	/* What is left alone in the list goes on working, and what has gone does not. */
	ASSERT_EQ(0, DETACH(self->link.far, .name = "nonzero"));
	ASSERT_EQ(0, DETACH(self->link.far, .name = "two"));
	for (u8 last = 1; last <= 2; last++)
		send_frame(&self->link, FRAME_SIZE, last);
	EXPECT_EQ(2, receive_last_byte(self->link.receiver));
}

TEST_F(list, calls_without_add_mean_the_whole_list)
{
	int prog = load_last_byte(PREDJIT_DOOR_RAW), far = self->link.far;

	ASSERT_EQ(0, ADD_TO_FAR(prog, "a", COUNT));
	ASSERT_EQ(0, ADD_TO_FAR(prog, "b", COUNT));
	EXPECT_EQ(-EEXIST, attach(prog, far, PREDJIT_INGRESS, PREDJIT_ACTION_COUNT, 0));
	EXPECT_STREQ("a b", names());
	EXPECT_EQ(0, attach(prog, far, PREDJIT_INGRESS, PREDJIT_ACTION_COUNT,
			    PREDJIT_ATTACH_REPLACE));
	EXPECT_STREQ("selftest", names());

	ASSERT_EQ(0, ADD_TO_FAR(prog, "c", COUNT));
	EXPECT_STREQ("selftest", read_handler("c").name);
	EXPECT_EQ(0, detach(far, PREDJIT_INGRESS));
	EXPECT_STREQ("", names());
}

TEST_F(list, first_release_of_the_abi_still_works)
{
	const u32 attach[6] = { load_equals(0), 0, self->link.far, 0, PREDJIT_ACTION_DROP };
	const u32 detach[4] = { self->link.far };
	union {
		struct predjit_hook hook;
		u8 bytes[sizeof(struct predjit_hook)];
	} entry;
	struct predjit_list list = { pju_pointer(&entry), .entry_size = 320, .capacity = 1 };

	ASSERT_EQ(0, request(_IOW(PREDJIT_IOC_MAGIC, 4, attach), (void *)attach));
	EXPECT_EQ(-EEXIST, request(_IOW(PREDJIT_IOC_MAGIC, 4, attach), (void *)attach));
	memset(&entry, 0xaa, sizeof(entry));
	ASSERT_EQ(0, request(PREDJIT_IOC_LIST_HOOKS, &list));
	EXPECT_STREQ("selftest", entry.hook.name);
	EXPECT_EQ(0xaa, entry.bytes[320]);
	EXPECT_EQ(0, request(_IOW(PREDJIT_IOC_MAGIC, 5, detach), (void *)detach));
	EXPECT_EQ(0, count_hooks());
}

TEST_F(list, detach_takes_a_name_or_the_namespace)
{
	int prog = load_last_byte(PREDJIT_DOOR_CLASSIC), far = self->link.far;
	int first = MUST(open("/proc/self/ns/net", O_RDONLY));

	ASSERT_EQ(0, ADD_TO_FAR(prog, "a", COUNT));
	ASSERT_EQ(0, ADD_HANDLER(prog, far, PREDJIT_EGRESS, "b", COUNT));
	ASSERT_EQ(0, ADD_TO_FAR(prog, "b", COUNT));
	ASSERT_EQ(0, ADD_TO_FAR(prog, "c", COUNT));
	EXPECT_STREQ("a b c b", names());
	EXPECT_EQ(0, DETACH(far, .name = "b"));
	EXPECT_EQ(-ENOENT, DETACH(far, .name = "b"));
	EXPECT_STREQ("a c b", names());
	EXPECT_EQ(0, DETACH(far, PREDJIT_EGRESS, .name = "b"));
	EXPECT_EQ(-ENOENT, DETACH(far, PREDJIT_EGRESS));

	enter_namespace();
	EXPECT_EQ(0, DETACH(.flags = PREDJIT_DETACH_ALL));
	ASSERT_EQ(0, setns(first, CLONE_NEWNET));
	EXPECT_EQ(-EINVAL, DETACH(far, .flags = PREDJIT_DETACH_ALL));
	EXPECT_EQ(-EINVAL, DETACH(.flags = PREDJIT_DETACH_ALL, .name = "a"));
	EXPECT_STREQ("a c", names());
	EXPECT_EQ(0, DETACH(.flags = PREDJIT_DETACH_ALL));
	EXPECT_STREQ("", names());
}

TEST_F(list, has_a_limit_and_names_must_end)
{
	char log[PREDJIT_LOG_SIZE];
	struct predjit_attach attach = {
		.prog_fd = load_last_byte(PREDJIT_DOOR_RAW), .flags = PREDJIT_ATTACH_ADD,
		.ifindex = self->link.far, .log = pju_pointer(log), .log_size = sizeof(log),
	};
	struct predjit_detach detach = { .ifindex = self->link.far };

	for (int i = 0; i <= PREDJIT_MAX_HANDLERS; i++) {
		sprintf(attach.name, "%d", i);
		ASSERT_EQ(i < PREDJIT_MAX_HANDLERS ? 0 : -E2BIG,
			  request(PREDJIT_IOC_ATTACH, &attach));
	}
	EXPECT_CONTAINS(log, "64 handlers");
	sprintf(attach.name, "%d", PREDJIT_MAX_HANDLERS - 1);
	EXPECT_EQ(0, request(PREDJIT_IOC_ATTACH, &attach));
	EXPECT_STREQ("", log);
	EXPECT_EQ(0, round_trip(&self->link));
	EXPECT_EQ(1, read_handler("63").packets);

	memset(attach.name, 'x', sizeof(attach.name));
	memset(detach.name, 'x', sizeof(detach.name));
	EXPECT_EQ(-EINVAL, request(PREDJIT_IOC_ATTACH, &attach));
	EXPECT_EQ(-EINVAL, request(PREDJIT_IOC_DETACH, &detach));
	EXPECT_EQ(PREDJIT_MAX_HANDLERS, count_hooks());
}

/* On 32-bit CPUs, packets are counted in batches. */
TEST_F(list, counters_lose_nothing)
{
	ASSERT_EQ(0, ADD_TO_FAR(load_last_byte(PREDJIT_DOOR_RAW), "a", DROP));
	for (int i = 0; i < 2100; i++)
		send_frame(&self->link, ETH_ZLEN, 1);
	EXPECT_EQ(0, round_trip(&self->link));
	EXPECT_EQ(2100, read_handler("a").matches);
	EXPECT_EQ(2101, read_handler("a").packets);
}

TEST_HARNESS_MAIN
