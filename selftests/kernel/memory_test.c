// SPDX-License-Identifier: GPL-2.0
/* How the memory for code grows and shrinks, and how much memory the module takes in all. */
#include <glob.h>

#include "bpf_support.h"
#include "harness.h"
#include "net_support.h"

#define GRANULE		128
/* More than any module brings in its own text where code memory can grow. */
#define PAST_TEXT	(64 << 10)
#define MAX_PROGRAMS	512

static struct predjit_target target(void)
{
	struct predjit_target target;

	MUST(request(PREDJIT_IOC_TARGET, &target));
	return target;
}

static bool can_grow(void)
{
	return target().family != PREDJIT_FAMILY_POWERPC;
}

static u32 used_bytes(void)
{
	return target().reserve_size - reserve_free();
}

/* Adds up the number that @format finds in each line of a file. */
static long sum_lines(const char *path, const char *format)
{
	FILE *file = fopen(path, "r");
	long sum = 0, number;
	char line[256];

	if (!file)
		err(1, "%s", path);
	while (fgets(line, sizeof(line), file)) {
		int end = 0;

		if (sscanf(line, format, &number, &end) == 1 && end)
			sum += number;
	}
	fclose(file);
	return sum;
}

/* Of all vmap() areas, without their guard pages. */
static long mapped_pages(void)
{
	FILE *file = fopen("/proc/vmallocinfo", "r");
	long pages = 0, size;
	char line[256];

	if (!file)
		err(1, "/proc/vmallocinfo");
	while (fgets(line, sizeof(line), file))
		if (strstr(line, " vmap") && sscanf(line, "%*s %ld", &size) == 1)
			pages += size / getpagesize() - 1;
	fclose(file);
	return pages;
}

static u32 code_size(int prog)
{
	struct predjit_info info = { .prog = prog };

	MUST(request(PREDJIT_IOC_INFO, &info));
	return info.code_size;
}

/* A program of @steps steps, each of which combines the result with the buffer's size by @op. */
struct chain {
	u32 steps;
	u8 op;
	int prog;
};

#define BUFFER_SIZE	3
#define SEED		(-5)

static s32 step_key(u32 step)
{
	return ~step * 0x10001 | 1U << 31;
}

static struct chain load_chain(u32 steps, u8 op)
{
	struct bpf_insn *insns = calloc(2 * steps + 2, sizeof(*insns)), *next = insns;
	struct pju_program program = { .insns = insns, .count = 2 * steps + 2 };
	struct chain chain = { steps, op };

	*next++ = (struct bpf_insn)MOV(0, SEED);
	for (u32 i = 0; i < steps; i++) {
		*next++ = (struct bpf_insn)INSN(BPF_ALU64 | op | BPF_X, 0, 2, 0, 0);
		*next++ = (struct bpf_insn)INSN(BPF_ALU64 | BPF_XOR | BPF_K, 0, 0, 0, step_key(i));
	}
	*next = (struct bpf_insn)EXIT;
	chain.prog = pju_load(device(), &program, &(struct predjit_load){});
	free(insns);
	return chain;
}

static bool works(struct chain chain)
{
	char buffer[BUFFER_SIZE] = "";
	u64 result = SEED;

	for (u32 i = 0; i < chain.steps; i++) {
		result = chain.op == BPF_DIV ? result / BUFFER_SIZE : result + BUFFER_SIZE;
		result ^= (s64)step_key(i);
	}
	return chain.prog >= 0 && run_on(chain.prog, buffer, sizeof(buffer)) == result;
}

/* Each test has a process, and so a copy of these, to itself. */
static struct chain chains[MAX_PROGRAMS];
static int count;
static long idle_pages;

FIXTURE(code) {
};

FIXTURE_SETUP(code)
{
	reload_predjit("");
	idle_pages = mapped_pages();
}

FIXTURE_TEARDOWN_PARENT(code)
{
	reload_predjit("");
	close_device();
}

static long added_pages(void)
{
	return mapped_pages() - idle_pages;
}

static void add_chain(u32 steps, u8 op)
{
	struct chain chain = load_chain(steps, op);

	if (chain.prog < 0 || count == MAX_PROGRAMS)
		errx(1, "program %d did not load: %s", count, pju_error());
	chains[count++] = chain;
}

/* Leaves no room in the module's text, and no page mapped. */
static void fill_text(void)
{
	for (int steps = 256; steps; steps /= 16) {
		while (!added_pages())
			add_chain(steps, BPF_ADD);
		close(chains[--count].prog);
		if (!EVENTUALLY(!added_pages()))
			errx(1, "a free page stays mapped");
	}
}

/* Divisions are calls on 32-bit CPUs, and take more code than most instructions. */
TEST_F(code, grows_and_shrinks)
{
	while (used_bytes() < PAST_TEXT)
		add_chain(200, BPF_DIV);
	EXPECT_EQ(can_grow(), added_pages() > 0);
	for (int i = 0; i < count; i++) {
		EXPECT_TRUE(works(chains[i]));
		close(chains[i].prog);
	}
	EXPECT_TRUE(EVENTUALLY(!used_bytes() && !added_pages()));
}

TEST_F(code, pages_are_shared_only_by_small_programs)
{
	struct chain large, small[2];
	long large_pages;

	if (!can_grow())
		SKIP(return, "code memory cannot grow on PowerPC");
	fill_text();
	large = load_chain(getpagesize() / 4, BPF_ADD);
	large_pages = (code_size(large.prog) + getpagesize() - 1) / getpagesize();
	ASSERT_LT(1, large_pages);
	EXPECT_EQ(large_pages, added_pages());
	small[0] = load_chain(1, BPF_ADD);
	small[1] = load_chain(2, BPF_ADD);
	EXPECT_EQ(large_pages + 1, added_pages());
	EXPECT_TRUE(works(large));

	close(large.prog);
	close(small[0].prog);
	EXPECT_TRUE(EVENTUALLY(added_pages() == 1));
	EXPECT_TRUE(works(small[1]));
}

TEST_F(code, mapped_pages_are_not_writable)
{
	int error;

	if (!can_grow())
		SKIP(return, "code memory cannot grow on PowerPC");
	fill_text();
	error = insert_module("predjit_test.ko", "check=read_only") ?: remove_module("predjit_test");
	if (error == -EOPNOTSUPP)
		SKIP(return, "this kernel ignores the permissions of its own pages");
	EXPECT_EQ(0, error);
}

TEST_F(code, gaps_are_reused_and_cause_no_refusal)
{
	struct chain large;
	long pages;

	reload_predjit("reserve_kb=8");
	while (reserve_free())
		add_chain(1, BPF_ADD);
	EXPECT_EQ(-ENOSPC, load_chain(1, BPF_ADD).prog);
	EXPECT_CONTAINS(pju_error(), "reserve_kb");
	pages = added_pages();

	for (int i = 0; i < count; i += 2)
		close(chains[i].prog);
	ASSERT_TRUE(EVENTUALLY(reserve_free() == count / 2 * GRANULE));
	EXPECT_TRUE(works(load_chain(1, BPF_ADD)));
	EXPECT_EQ(pages, added_pages());

	large = load_chain(64, BPF_ADD);
	ASSERT_TRUE(works(large));
	EXPECT_LT(GRANULE, code_size(large.prog));
	for (int i = 1; i < count; i += 2)
		EXPECT_TRUE(works(chains[i]));
}

TEST_F(code, refusal_takes_nothing)
{
	reload_predjit("reserve_kb=8");
	EXPECT_EQ(-ENOSPC, load_chain(2048, BPF_ADD).prog);
	EXPECT_EQ(0, used_bytes());
	EXPECT_EQ(0, added_pages());
}

TEST_F(code, limit_can_be_raised_where_memory_grows)
{
	u32 usual = target().reserve_size;

	reload_predjit("reserve_kb=32768");
	EXPECT_EQ(can_grow() ? 32 << 20 : usual, target().reserve_size);
	EXPECT_EQ(0, added_pages());
}

/* Bytes that the kernel does not hold. That includes the CPUs' own lists, and empty slabs. */
static long free_memory(void)
{
	glob_t caches;

	if (!glob("/sys/kernel/slab/*/shrink", 0, NULL, &caches)) {
		for (size_t i = 0; i < caches.gl_pathc; i++)
			write_file(caches.gl_pathv[i], "1");
		globfree(&caches);
	}
	write_file("/proc/sys/vm/stat_refresh", "1");
	return (sum_lines("/proc/zoneinfo", " pages free %ld%n") +
		sum_lines("/proc/zoneinfo", " count: %ld%n")) * getpagesize() +
	       sum_lines("/proc/meminfo", "AnonPages: %ld%n") * 1024;
}

/* Waits for what is freed after a grace period. */
static long settled_free_memory(void)
{
	long before, now = free_memory();

	do {
		before = now;
		usleep(200000);
		now = free_memory();
	} while (now > before);
	return now;
}

/* Loads the module anew, and gives it two handlers and, from @object, two programs to boost. */
static long measure_few_programs(const struct link *link, struct bpf_object *object, long limit)
{
	long without, taken;
	int filter, handler;

	close_device();
	MUST(remove_module("predjit"));
	without = settled_free_memory();

	MUST(insert_module("predjit.ko", ""));
	filter = load_last_byte(PREDJIT_DOOR_CLASSIC);
	handler = load_handler("stamp");
	MUST(attach(filter, link->near, PREDJIT_EGRESS, PREDJIT_ACTION_COUNT, 0));
	MUST(attach(handler, link->far, PREDJIT_INGRESS, PREDJIT_ACTION_COUNT, 0));
	close(filter);
	close(handler);
	send_frame(link, fragmented_size(), 1);
	receive_last_byte(link->receiver);
	if (object) {
		MUST(boost(program_fd(object, "track_flows")));
		MUST(boost(program_fd(object, "route")));
	}
	taken = without - settled_free_memory();
	/* The kernel takes seconds to free some of what the probes have given back. */
	for (int wait = 0; wait < 10 && taken > limit; wait++) {
		sleep(1);
		taken = without - free_memory();
	}
	return taken;
}

TEST(few_programs_take_little_memory)
{
	bool small = target().family != PREDJIT_FAMILY_POWERPC && target().word_bits == 32;
	long least = sum_lines("/sys/module/predjit/coresize", "%ld%n") * 9 / 10;
	long limit = small ? 700000 : 1500000, taken = 0;
	struct bpf_object *object = have_bpf_syscall() ? load_object("helpers.bpf.o") : NULL;
	struct link link;

	if (!access("/sys/kernel/debug/kmemleak", F_OK))
		SKIP(return, "a debugging kernel takes several times the memory");
	open_link(&link);
	/* Other pages come and go meanwhile, and can spoil a measurement either way. */
	for (int tries = 0; tries < 5 && (taken < least || taken > limit); tries++)
		taken = measure_few_programs(&link, object, limit);

	TH_LOG("the module and its programs take %ld KB", taken / 1000);
	EXPECT_LE(taken, limit);
	EXPECT_GE(taken, least);
	reload_predjit("");
}

TEST_HARNESS_MAIN
