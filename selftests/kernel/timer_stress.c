// SPDX-License-Identifier: GPL-2.0
/*
 * Programs with timers are boosted, replaced, unboosted and unloaded, and the module too,
 * while two CPUs send them packets. PREDJIT_ROUNDS scales it from the default of 10,000.
 */
#include <signal.h>
#include <linux/if_link.h>

#include "callback_support.h"
#include "harness.h"

#define CPUS		2
#define HOURS		(6 * 3600)

/* One load of the object. All share the first one's timers and counters. */
static struct bpf_object *load_sharing(const struct bpf_object *first)
{
	struct bpf_object *object = bpf_object__open("timers.bpf.o");
	struct bpf_map *map;

	if (!object)
		err(1, "timers.bpf.o");
	bpf_object__for_each_map(map, object) {
		int shared = bpf_object__find_map_fd_by_name(first, bpf_map__name(map));

		MUST(bpf_map__reuse_fd(map, shared));
	}
	MUST(bpf_object__load(object));
	return object;
}

/* The child sends until it is killed. The pauses leave room for the test. */
static pid_t flood_from(const struct link *link, int cpu)
{
	pid_t child = MUST(fork());

	if (child)
		return child;
	move_to_cpu(cpu);
	for (int i = 0;; i++) {
		send_frame(link, FRAME_SIZE, 0);
		if (i % 32 == 0)
			usleep(1000);
	}
}

/* An update cancels and frees the element's timer. */
static void replace_element(int timers, u32 key)
{
	MUST(bpf_map_update_elem(timers, &key, &(struct bpf_timer){}, BPF_ANY));
}

static bool is_loaded(u32 id)
{
	int bpf = bpf_prog_get_fd_by_id(id);

	if (bpf >= 0)
		close(bpf);
	return bpf >= 0;
}

FIXTURE(timers) {
	struct link link;
	struct bpf_object *first;
	struct exchange *io;
	pid_t senders[CPUS];
	int old_jit;
};

FIXTURE_SETUP(timers)
{
	const char *obstacle = sysconf(_SC_NPROCESSORS_ONLN) < CPUS ? "it takes two CPUs" :
			       allow_callbacks(&self->old_jit) ?: find_timer_obstacle();

	if (obstacle)
		SKIP(return, "%s", obstacle);
	self->first = load_object("timers.bpf.o");
	self->io = map_exchange(self->first);
	open_link(&self->link);
	for (int cpu = 0; cpu < CPUS; cpu++)
		self->senders[cpu] = flood_from(&self->link, cpu);
}

FIXTURE_TEARDOWN(timers)
{
	for (int cpu = 0; cpu < CPUS; cpu++) {
		kill(self->senders[cpu], SIGKILL);
		waitpid(self->senders[cpu], NULL, 0);
	}
	set_jit("enable", self->old_jit);
}

/* By enough for packets to have reached every timer. */
#define ADVANCES(counter) ({				\
	u32 __before = (counter);			\
							\
	EVENTUALLY((counter) - __before > 2 * ELEMENTS);	\
})

TEST_F_TIMEOUT(timers, change_and_go_under_traffic, HOURS)
{
	int timers = bpf_object__find_map_fd_by_name(self->first, "timers");
	int rounds = (atoi(getenv("PREDJIT_ROUNDS") ?: "10000") + 24) / 25;
	u32 reserve = reserve_free(), ids[rounds];

	for (int round = 0; round < rounds; round++) {
		struct bpf_object *object = load_sharing(self->first);
		int bpf = program_fd(object, "start_timer");

		/* Its packets take the timers over from the program before, which is then freed. */
		ids[round] = program_id(bpf);
		MUST(bpf_xdp_attach(self->link.far, bpf, XDP_FLAGS_SKB_MODE, NULL));
		ASSERT_EQ(0, boost(bpf)) TH_LOG("%s", pju_error());
		ASSERT_TRUE(ADVANCES(self->io->runs));
		replace_element(timers, rand() % ELEMENTS);
		if (round % 2)
			MUST(unboost(bpf));
		bpf_object__close(object);
		if (round % 4 >= 2) {
			/* Only the timers that our code has started hold the program now. */
			MUST(bpf_xdp_detach(self->link.far, XDP_FLAGS_SKB_MODE, NULL));
			ASSERT_TRUE(ADVANCES(self->io->sum));
		}
		if (round % 5 == 0) {
			close_device();
			MUST(remove_module("predjit"));
			ASSERT_TRUE(ADVANCES(self->io->sum));
			MUST(insert_module("predjit.ko", ""));
		}
		ASSERT_EQ(0, self->io->errors);
	}

	MUST(bpf_xdp_detach(self->link.far, XDP_FLAGS_SKB_MODE, NULL));
	for (u32 key = 0; key < ELEMENTS; key++)
		replace_element(timers, key);
	for (int round = 0; round < rounds; round++)
		ASSERT_TRUE(EVENTUALLY(!is_loaded(ids[round])));
	EXPECT_TRUE(EVENTUALLY(!count_boosts() && reserve_free() == reserve));
	TH_LOG("%d programs under %u packets; timers fired %u times", rounds, self->io->runs,
	       self->io->sum);
}

TEST_HARNESS_MAIN
