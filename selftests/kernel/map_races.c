// SPDX-License-Identifier: GPL-2.0
/* Expanded lookups on one CPU, while a program on another inserts, deletes and evicts. */
#include <signal.h>

#include "map_support.h"

#define ENTRIES		16
#define STABLE_KEYS	4
#define RUNS		2000

/* Puts a random one of 32 prefixes of 10.0.0.0 and 10.1.0.0 on the stack, and passes it. */
#define RANDOM_KEY(map) \
	CALL(get_prandom_u32), COPY(1, 0),						\
	INSN(BPF_ALU64 | BPF_AND, 0, 0, 0, 15), ADD_IMM(0, 16), STORE_REG(BPF_W, 10, -8, 0), \
	INSN(BPF_ALU64 | BPF_RSH, 1, 0, 0, 4), INSN(BPF_ALU64 | BPF_AND, 1, 0, 0, 1),	\
	STORE(BPF_W, 10, -4, 0), STORE(BPF_B, 10, -4, 10), STORE_REG(BPF_B, 10, -3, 1),	\
	LOAD_MAP(1, BPF_PSEUDO_MAP_FD, map), COPY(2, 10), ADD_IMM(2, -8)

/* The child deletes and inserts until it is killed. Its values' tags are never 0. */
static pid_t start_writer(int map)
{
	const struct bpf_insn insns[] = {
		PPC32_PROLOGUE,
		RANDOM_KEY(map), CALL(map_delete_elem),
		RANDOM_KEY(map), STORE(BPF_DW, 10, -16, -1), COPY(3, 10), ADD_IMM(3, -16),
		MOV(4, BPF_ANY), CALL(map_update_elem),
		MOV(0, XDP_PASS), EXIT,
	};
	int writer = MUST(bpf_prog_load(BPF_PROG_TYPE_XDP, "writer", "GPL", insns,
					ARRAY_SIZE(insns), NULL));
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = make_frame(ETH_ZLEN, 0),
		    .data_size_in = ETH_ZLEN, .repeat = 100);
	pid_t parent = getpid(), child = MUST(fork());

	if (child) {
		close(writer);
		return child;
	}
	move_to_cpu(1);
	while (getppid() == parent)
		MUST(bpf_prog_test_run_opts(writer, &run));
	_exit(1);
}

/* A number that changes with the set of keys. The writer can restart the listing, so it is cut. */
static u32 digest_keys(int map)
{
	struct prefix key;
	u32 digest = 0;

	for (int i = 0; i < ENTRIES && !bpf_map_get_next_key(map, i ? &key : NULL, &key); i++)
		digest = 67 * digest + 2 * key.length + key.bytes[1];
	return digest;
}

/* The writer's keys share buckets and trie nodes with these, but never equal them. */
static struct prefix stable_key(int number)
{
	return (struct prefix){ 32, { 10, number % 2, 0, number } };
}

/*
 * An element that is deleted under a lookup may at once be reused in another bucket. The
 * lookup must still find a key that was there throughout, and never one that was not.
 */
static int race_in(enum bpf_map_type type, u32 flags, int rounds)
{
	bool evicts = type == BPF_MAP_TYPE_LRU_HASH || type == BPF_MAP_TYPE_LRU_PERCPU_HASH;
	int wrong = 0, changes = 0, status;
	struct twins twins;
	pid_t writer;

	move_to_cpu(0);
	open_twins(&twins, &(struct map_spec){ type, flags, sizeof(struct prefix), ENTRIES });
	count_kept_calls(&twins, NULL);
	for (int i = 0; i < STABLE_KEYS; i++) {
		struct prefix key = stable_key(i);

		MUST(put(&twins, &key, i + 1));
	}

	writer = start_writer(twins.boosted.map);
	/* Only rounds in which the writer was seen at work count. */
	for (int round = 0; changes < rounds && round < 100 * rounds; round++) {
		struct prefix stable = stable_key(round % STABLE_KEYS);
		struct prefix absent = { 32, { 11, round, 0, 0 } };
		u32 digest = digest_keys(twins.boosted.map);
		u32 sum = sum_lookups(&twins, &stable, RUNS);

		wrong += !evicts && sum != RUNS * (round % STABLE_KEYS + 1);
		wrong += sum_lookups(&twins, &absent, RUNS) != 0;
		/* This hits and misses by turns. Only the kernel's checkers can judge it. */
		sum_lookups(&twins, &(struct prefix){ 16 + round % 16, { 10 } }, RUNS);
		changes += digest_keys(twins.boosted.map) != digest;
	}
	MUST(kill(writer, SIGKILL));
	MUST(waitpid(writer, &status, 0));
	if (!WIFSIGNALED(status) || changes < rounds)
		errx(1, "the writer did not keep changing a map of type %d", type);
	MUST(unboost(twins.boosted.program));
	return wrong;
}

int race_lookups(int rounds)
{
	return race_in(BPF_MAP_TYPE_HASH, 0, rounds) +
	       race_in(BPF_MAP_TYPE_HASH, BPF_F_NO_PREALLOC, rounds) +
	       race_in(BPF_MAP_TYPE_PERCPU_HASH, 0, rounds) +
	       race_in(BPF_MAP_TYPE_LRU_HASH, 0, rounds) +
	       race_in(BPF_MAP_TYPE_LRU_PERCPU_HASH, 0, rounds) +
	       race_in(BPF_MAP_TYPE_LPM_TRIE, BPF_F_NO_PREALLOC, rounds);
}
