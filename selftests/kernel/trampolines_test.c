// SPDX-License-Identifier: GPL-2.0
/* A tracer or an extension sees every run of a boosted program, whenever it was attached. */
#include "bpf_support.h"
#include "harness.h"

#define MAX_TAIL_CALLS	33

struct attachment {
	struct bpf_object *object;
	struct bpf_program *program;
	struct bpf_link *link;
};

/* Returns false if the kernel cannot. */
static bool load_attachment(struct attachment *a, const char *name, int target,
			    const char *function)
{
	a->object = bpf_object__open("tracers.bpf.o");
	a->program = bpf_object__find_program_by_name(a->object, name);
	bpf_program__set_autoload(a->program, true);
	MUST(bpf_program__set_attach_target(a->program, target, function));
	return !bpf_object__load(a->object);
}

static bool attach_loaded(struct attachment *a)
{
	a->link = bpf_program__attach_trace(a->program);
	return a->link;
}

static bool attach_to(struct attachment *a, const char *name, int target, const char *function)
{
	return load_attachment(a, name, target, function) && attach_loaded(a);
}

static void remove_attachment(struct attachment *a)
{
	bpf_link__destroy(a->link);
	bpf_object__close(a->object);
}

/* The object's only global. */
static u32 counter(const struct bpf_object *object)
{
	u32 count;

	MUST(bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(object, ".bss"), &(u32){ 0 },
				 &count));
	return count;
}

static u32 bypass(int bpf)
{
	struct predjit_boosted *list;
	int count = pju_list(device(), PREDJIT_IOC_LIST_BOOSTS, sizeof(*list), (void **)&list);

	while (count-- > 0) {
		if (list[count].id == program_id(bpf))
			return list[count].bypass;
	}
	errx(1, "the program is not boosted");
}

/* Asked once, and of a program that is never boosted. */
static bool have_trampolines;

static void __attribute__((constructor)) ask_for_trampolines(void)
{
	struct bpf_object *traced;
	struct attachment a = {};

	if (!have_bpf_syscall() || access("/sys/kernel/btf/vmlinux", R_OK))
		return;
	traced = load_object("traced.bpf.o");
	libbpf_set_print(NULL);
	have_trampolines = attach_to(&a, "on_entry", program_fd(traced, "alone"), "alone");
	remove_attachment(&a);
	bpf_object__close(traced);
}

#define NO_TRAMPOLINES	"the kernel cannot attach tracers to programs"

FIXTURE(traced) {
	struct bpf_object *object;
	int target;
	u32 verdict;			/* while it is attached */
};

FIXTURE_VARIANT(traced) {
	const char *attached, *program, *function;
};

FIXTURE_VARIANT_ADD(traced, entry_of_program) { "on_entry", "alone", "alone" };
FIXTURE_VARIANT_ADD(traced, exit_of_program) { "on_exit", "dispatcher", "dispatcher" };
FIXTURE_VARIANT_ADD(traced, replaced_program) { "extension", "alone", "alone" };
FIXTURE_VARIANT_ADD(traced, exit_of_subprogram) { "on_exit", "dispatcher", "slot" };
FIXTURE_VARIANT_ADD(traced, replaced_subprogram) { "extension", "dispatcher", "slot" };

FIXTURE_SETUP(traced)
{
	if (!have_trampolines)
		SKIP(return, NO_TRAMPOLINES);
	self->object = load_object("traced.bpf.o");
	self->target = program_fd(self->object, variant->program);
	self->verdict = strcmp(variant->attached, "extension") ? XDP_PASS : XDP_DROP;
}

FIXTURE_TEARDOWN(traced)
{
	request(PREDJIT_IOC_UNBOOST, &(struct predjit_unboost){ .flags = PREDJIT_UNBOOST_ALL });
}

TEST_F(traced, before_and_after_the_boost)
{
	struct attachment a;

	ASSERT_EQ(0, boost(self->target)) TH_LOG("%s", pju_error());
	ASSERT_TRUE(load_attachment(&a, variant->attached, self->target, variant->function));
	EXPECT_EQ(XDP_PASS, verdict(self->target, 0));
	EXPECT_EQ(0, bypass(self->target));
	ASSERT_TRUE(attach_loaded(&a));
	EXPECT_EQ(self->verdict, verdict(self->target, 0));
	EXPECT_EQ(1, counter(a.object));
	EXPECT_EQ(PREDJIT_BYPASS_TRAMPOLINE, bypass(self->target));
	EXPECT_EQ(-EOPNOTSUPP, boost(bpf_program__fd(a.program)));

	ASSERT_EQ(0, unboost(self->target));
	EXPECT_EQ(self->verdict, verdict(self->target, 0));
	EXPECT_EQ(-EBUSY, boost(self->target));
	EXPECT_CONTAINS(pju_error(), "tracer or an extension");
	EXPECT_EQ(self->verdict, verdict(self->target, 0));
	EXPECT_EQ(3, counter(a.object));

	bpf_link__destroy(a.link);
	EXPECT_EQ(0, boost(self->target));
	EXPECT_EQ(XDP_PASS, verdict(self->target, 0));
	EXPECT_EQ(3, counter(a.object));
}

TEST(a_traced_subprogram_sees_tail_calls)
{
	struct bpf_object *object = bpf_object__open("traced.bpf.o");
	int caller, dispatcher, repeater, next;
	struct attachment a;

	if (!have_trampolines)
		SKIP(return, NO_TRAMPOLINES);
	bpf_program__set_autoload(bpf_object__find_program_by_name(object, "repeater"), true);
	MUST(bpf_object__load(object));
	caller = program_fd(object, "caller");
	dispatcher = program_fd(object, "dispatcher");
	repeater = program_fd(object, "repeater");
	next = bpf_object__find_map_fd_by_name(object, "next");
	ASSERT_EQ(0, boost(dispatcher) ?: boost(repeater)) TH_LOG("%s", pju_error());

	/* From the kernel's code, and then from ours. */
	MUST(bpf_map_update_elem(next, &(u32){ 0 }, &dispatcher, BPF_ANY));
	ASSERT_TRUE(attach_to(&a, "on_entry", dispatcher, "slot"));
	EXPECT_EQ(XDP_PASS, verdict(caller, 0));
	ASSERT_EQ(0, boost(caller));
	EXPECT_EQ(XDP_PASS, verdict(caller, 0));
	EXPECT_EQ(2, counter(a.object));
	remove_attachment(&a);

	/* The count of tail calls goes along. */
	MUST(bpf_map_update_elem(next, &(u32){ 0 }, &repeater, BPF_ANY));
	ASSERT_TRUE(attach_to(&a, "on_entry", repeater, "slot"));
	EXPECT_EQ(XDP_PASS, verdict(caller, 0));
	EXPECT_EQ(MAX_TAIL_CALLS, counter(object));
	EXPECT_EQ(MAX_TAIL_CALLS, counter(a.object));
	remove_attachment(&a);
	request(PREDJIT_IOC_UNBOOST, &(struct predjit_unboost){ .flags = PREDJIT_UNBOOST_ALL });
}

TEST(a_traced_caller_is_only_busy)
{
	struct attachment a;
	int caller;

	if (!have_trampolines)
		SKIP(return, NO_TRAMPOLINES);
	caller = program_fd(load_object("traced.bpf.o"), "caller");
	ASSERT_TRUE(attach_to(&a, "on_entry", caller, "caller"));
	EXPECT_EQ(-EBUSY, boost(caller));
	remove_attachment(&a);
	EXPECT_EQ(0, boost(caller));
	EXPECT_EQ(0, unboost(caller));
}

TEST_HARNESS_MAIN
