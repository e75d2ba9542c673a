// SPDX-License-Identifier: GPL-2.0
/* What the module remembers and hides of the kernel's programs, and its list of code. */
#include "bpf_support.h"
#include "harness.h"

#define NO_BPF "the kernel lacks CONFIG_BPF_SYSCALL"

static int load_plain(const char *name)
{
	const struct bpf_insn insns[] = { MOV(0, XDP_PASS), EXIT };

	return MUST(bpf_prog_load(BPF_PROG_TYPE_XDP, name, "GPL", insns, ARRAY_SIZE(insns), NULL));
}

static int boost_with(int bpf, u32 boost_flags)
{
	return pju_boost(device(), &(struct predjit_boost){ bpf, .boost_flags = boost_flags });
}

static void unboost_all(void)
{
	MUST(request(PREDJIT_IOC_UNBOOST, &(struct predjit_unboost){ .flags = PREDJIT_UNBOOST_ALL }));
}

static int list_refusals(struct predjit_refusal **list)
{
	return MUST(pju_list(device(), PREDJIT_IOC_LIST_REFUSALS, sizeof(**list), (void **)list));
}

TEST(refusal_is_listed_once_and_goes_with_its_program)
{
	struct predjit_refusal *list;
	struct bpf_object *chain;
	u32 id, next;
	int bpf;

	if (!have_bpf_syscall())
		SKIP(return, NO_BPF);
	unboost_all();
	chain = load_object("chain.bpf.o");
	bpf = program_fd(chain, "other_type");
	id = program_id(bpf);
	EXPECT_EQ(-EOPNOTSUPP, boost(bpf));
	EXPECT_EQ(-EOPNOTSUPP, boost(bpf));
	ASSERT_EQ(1, list_refusals(&list));
	EXPECT_EQ(id, list->id);
	EXPECT_EQ(EOPNOTSUPP, list->error);
	EXPECT_STREQ("other_type", list->name);
	EXPECT_STREQ(pju_error(), list->reason);

	bpf_object__close(chain);
	EXPECT_TRUE(EVENTUALLY(!list_refusals(&list)));
	EXPECT_TRUE(EVENTUALLY(bpf_prog_get_next_id(id - 1, &next) || next != id));
}

TEST(success_ends_a_refusal)
{
	struct predjit_refusal *list;
	int bpf;

	if (!have_bpf_syscall())
		SKIP(return, NO_BPF);
	bpf = load_plain("plain");
	EXPECT_EQ(-EINVAL, request(PREDJIT_IOC_BOOST, &(struct predjit_boost){ bpf, .flags = 2 }));
	EXPECT_EQ(1, list_refusals(&list));
	EXPECT_EQ(0, boost(bpf));
	EXPECT_EQ(-EEXIST, boost(bpf));
	EXPECT_EQ(0, list_refusals(&list));
	unboost_all();
}

TEST(unattended_boost_respects_an_unboost_by_id)
{
	int bpf;

	if (!have_bpf_syscall())
		SKIP(return, NO_BPF);
	bpf = load_plain("plain");
	EXPECT_EQ(-EINVAL, boost_with(bpf, 2));
	EXPECT_EQ(0, boost_with(bpf, PREDJIT_BOOST_UNATTENDED));
	EXPECT_EQ(0, unboost(bpf));
	unboost_all();
	EXPECT_EQ(-ECANCELED, boost_with(bpf, PREDJIT_BOOST_UNATTENDED));
	EXPECT_EQ(-EINVAL, request(PREDJIT_IOC_BOOST, &(struct predjit_boost){ bpf, .flags = 2 }));
	EXPECT_EQ(-ECANCELED, boost_with(bpf, PREDJIT_BOOST_UNATTENDED));
	EXPECT_EQ(0, boost(bpf));
	unboost_all();
	EXPECT_EQ(0, boost_with(bpf, PREDJIT_BOOST_UNATTENDED));

	/* Unloading must drop the record. */
	EXPECT_EQ(0, unboost(bpf));
	reload_predjit("");
	EXPECT_EQ(0, boost_with(bpf, PREDJIT_BOOST_UNATTENDED));
	unboost_all();
}

TEST(hidden_map_hides_its_programs)
{
	struct bpf_insn insns[] = {
		INSN(BPF_LD | BPF_IMM | BPF_DW, 1, BPF_PSEUDO_MAP_FD, 0, 0), {}, MOV(0, 0), EXIT,
	};
	struct predjit_refusal *list;
	int map;

	EXPECT_EQ(-EBADF, request(PREDJIT_IOC_HIDE, &(struct predjit_hide){ device() }));
	if (!have_bpf_syscall())
		SKIP(return, NO_BPF);
	map = MUST(bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, 4, 4, 1, NULL));
	insns->imm = map;
	EXPECT_EQ(-EINVAL, request(PREDJIT_IOC_HIDE, &(struct predjit_hide){ map, .flags = 1 }));
	ASSERT_EQ(0, request(PREDJIT_IOC_HIDE, &(struct predjit_hide){ map }));
	EXPECT_EQ(-ENOENT, boost(MUST(bpf_prog_load(BPF_PROG_TYPE_XDP, "a", "GPL", insns,
						    ARRAY_SIZE(insns), NULL))));
	EXPECT_EQ(0, list_refusals(&list));
}

/* Opens one program that is newer than @id, while @child lives. */
static int catch_program(u32 id, pid_t child)
{
	u32 next;
	int bpf = -1;

	while (bpf < 0 && !waitpid(child, NULL, WNOHANG))
		if (!bpf_prog_get_next_id(id, &next))
			bpf = bpf_prog_get_fd_by_id(next);
	return bpf;
}

TEST(probes_are_hidden_even_while_they_run)
{
	struct predjit_refusal *list;
	int counter, probe = -1;
	u32 newest;

	if (!have_bpf_syscall())
		SKIP(return, NO_BPF);
	counter = program_fd(load_object("chain.bpf.o"), "counter");
	newest = program_id(load_plain("newest"));
	for (int tries = 0; probe < 0 && tries < 20; tries++) {
		pid_t child;

		/* Only a fresh module needs to probe. */
		reload_predjit("");
		child = MUST(fork());
		if (!child)
			_exit(!!boost(counter));
		probe = catch_program(newest, child);
	}
	if (probe < 0)
		SKIP(return, "no probe lived long enough to be opened");
	EXPECT_EQ(-ENOENT, boost(probe));
	wait(NULL);
	EXPECT_EQ(1, count_boosts());
	EXPECT_EQ(0, list_refusals(&list));
	unboost_all();
}

/* All zero if there is none. */
static struct predjit_symbol find_symbol(const char *name)
{
	struct predjit_symbol *list, found = {};
	int count = MUST(pju_list(device(), PREDJIT_IOC_LIST_SYMBOLS, sizeof(*list), (void **)&list));

	for (int i = 0; i < count; i++)
		if (!strcmp(list[i].name, name))
			found = list[i];
	free(list);
	return found;
}

static int info_at(u64 address, struct predjit_info *info)
{
	info->flags = PREDJIT_INFO_ADDRESS;
	info->code_address = address;
	return request(PREDJIT_IOC_INFO, info);
}

TEST(symbol_covers_exactly_the_code)
{
	struct bpf_insn insns[] = { LOAD(BPF_W, 0, 1, 0), EXIT }, copy[3] = {};
	struct pju_program program = { PJ_DOOR_RAW, { insns }, ARRAY_SIZE(insns) };
	int prog = MUST(pju_load(device(), &program, &(struct predjit_load){ .name = "word" }));
	struct predjit_info info = { .bytecode = pju_pointer(copy), .bytecode_capacity = 1 };
	struct predjit_symbol symbol = find_symbol("word"), second;
	struct predjit_run run = { prog, .buffer = pju_pointer(insns), .size = 4, .misalignment = 1 };

	ASSERT_EQ(0, info_at(symbol.address + symbol.size - 1, &info));
	EXPECT_EQ(symbol.address, info.code_address);
	EXPECT_EQ(symbol.size, info.code_size);
	EXPECT_EQ(0, memcmp(copy, insns, sizeof(*insns)));
	EXPECT_EQ(0, copy[1].code);
	EXPECT_EQ(-ENOENT, info_at(symbol.address + symbol.size, &info));
	EXPECT_EQ(-ENOENT, info_at(symbol.address ^ 1ULL << 40, &info));
	info.flags |= PREDJIT_INFO_BOOSTED;
	EXPECT_EQ(-EINVAL, request(PREDJIT_IOC_INFO, &info));

	ASSERT_EQ(0, request(PREDJIT_IOC_RUN, &run));
	info.bytecode_capacity = ARRAY_SIZE(copy);
	ASSERT_EQ(0, info_at(symbol.address, &info));
	EXPECT_EQ(0, memcmp(copy, insns, sizeof(insns)));
	second = find_symbol("word.unaligned");
	EXPECT_EQ(info.unaligned_size, second.size);
	if (second.size) {
		EXPECT_EQ(0, info_at(second.address, &info));
		EXPECT_EQ(second.size, info.code_size);
	}

	close(prog);
	EXPECT_TRUE(EVENTUALLY(!find_symbol("word").size));
	EXPECT_EQ(-ENOENT, info_at(symbol.address, &info));
}

TEST(symbol_of_a_boosted_program_has_its_id)
{
	struct predjit_info info = {};
	struct predjit_symbol symbol;
	int bpf;

	if (!have_bpf_syscall())
		SKIP(return, NO_BPF);
	bpf = load_plain("with_symbol");
	ASSERT_EQ(0, boost(bpf));
	symbol = find_symbol("with_symbol");
	EXPECT_EQ(program_id(bpf), symbol.id);
	EXPECT_EQ(PREDJIT_DOOR_BOOST, symbol.door);
	EXPECT_EQ(0, info_at(symbol.address, &info));
	EXPECT_EQ(symbol.id, info.id);
	unboost_all();
}

TEST_HARNESS_MAIN
