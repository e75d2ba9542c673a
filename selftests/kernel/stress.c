// SPDX-License-Identifier: GPL-2.0
/*
 * Load and faults, best run on a kernel with KASAN, lockdep, kmemleak and fault
 * injection. PREDJIT_ROUNDS scales it from the default of 10,000.
 */
#include <limits.h>
#include <signal.h>
#include <linux/if_link.h>
#include <sys/syscall.h>

#include "chain_support.h"
#include "harness.h"
#include "map_support.h"
#include "net_support.h"

#define WORKERS		4
#define HALF		100			/* of a packet of two datagrams */
#define HOURS		(6 * 3600)
#define ODD_SIZE	(FRAME_SIZE + 1)	/* which the XDP program passes */
/* The last allocations of an insmod. Those before them are the loader's, not the module's. */
#define INIT_ALLOCATIONS 160
#define FAILSLAB	"/sys/kernel/debug/failslab/"
#define FAIL_PAGES	"/sys/kernel/debug/fail_page_alloc/"
#define KMEMLEAK	"/sys/kernel/debug/kmemleak"

static int rounds(int divisor)
{
	return (atoi(getenv("PREDJIT_ROUNDS") ?: "10000") + divisor - 1) / divisor;
}

/* Each test starts with a fresh module, which must get all of its reserve back. */
FIXTURE(stress) {
	u32 reserve;
	int old_jit;
};

FIXTURE_SETUP(stress)
{
	reload_predjit("");
	self->reserve = reserve_free();
	close_device();
	self->old_jit = set_jit("enable", 1);
}

FIXTURE_TEARDOWN_PARENT(stress)
{
	set_jit("enable", self->old_jit);
	EXPECT_TRUE(EVENTUALLY(reserve_free() == self->reserve));
	reload_predjit("");
}

#define STRESS(name) TEST_F_TIMEOUT(stress, name, HOURS)

/* Unlike boost(), it leaves out the compiler's self-checks, which other tests cover. */
static int boost_quickly(int bpf)
{
	return pju_boost(device(), &(struct predjit_boost){ .bpf_fd = bpf });
}

/* Another worker may have got there first. */
static void unboost_if_boosted(int bpf)
{
	int error = unboost(bpf);

	if (error && error != -ENOENT)
		errx(1, "unboost: %s", pju_error());
}

/* Keeps a dropping handler on far's ingress, while all else about it changes. */
static void churn(const struct link *link, int bpf, int count)
{
	for (int round = 0; round < count; round++) {
		int prog = load_last_byte(rand() % 2), error;

		MUST(attach(prog, link->far, PREDJIT_INGRESS, PREDJIT_ACTION_DROP,
			    PREDJIT_ATTACH_REPLACE));
		MUST(attach(prog, link->near, PREDJIT_EGRESS, PREDJIT_ACTION_COUNT,
			    PREDJIT_ATTACH_REPLACE));
		close(prog);
		while ((error = boost_quickly(bpf)) == -EEXIST)
			unboost_if_boosted(bpf);
		if (error)
			errx(1, "boost: %s", pju_error());
		read_hook(link->far, PREDJIT_INGRESS);
		error = detach(link->near, PREDJIT_EGRESS);
		if (error && error != -ENOENT)
			errx(1, "detach: %s", pju_error());
		unboost_if_boosted(bpf);
	}
}

/*
 * Until the workers end, sends pairs of packets, of which exactly the second
 * must arrive. Returns how many were sent.
 */
static u32 judge_traffic(const struct link *link, int workers, int longest_pause_us)
{
	u32 sent;
	int status;

	for (sent = 0; workers; sent += 2) {
		send_frame(link, ODD_SIZE, 1);
		send_frame(link, ODD_SIZE, 0);
		if (receive_last_byte(link->receiver))
			errx(1, "packet %u or the next was lost or misjudged", sent);
		if (MUST(waitpid(-1, &status, WNOHANG))) {
			if (status)
				errx(1, "a worker ended with status %#x", status);
			workers--;
		}
		if (longest_pause_us)
			usleep(rand() % longest_pause_us);
	}
	return sent;
}

STRESS(churn_under_traffic)
{
	struct bpf_object *chain = load_object("chain.bpf.o");
	int counter = program_fd(chain, "counter");
	struct link link;
	u32 sent;

	open_link(&link);
	MUST(bpf_xdp_attach(link.far, counter, XDP_FLAGS_SKB_MODE, NULL));
	MUST(attach(load_last_byte(PREDJIT_DOOR_RAW), link.far, PREDJIT_INGRESS,
		    PREDJIT_ACTION_DROP, 0));
	for (int i = 0; i < WORKERS; i++) {
		if (!MUST(fork())) {
			srand(i);
			churn(&link, counter, rounds(WORKERS));
			_exit(0);
		}
	}

	/* The XDP program's count is not atomic. */
	stay_on_this_cpu();
	/* Most of a round is compiling, which more packets would only slow down. */
	sent = judge_traffic(&link, WORKERS, 100000);
	EXPECT_EQ(sent, count_runs(chain));
	TH_LOG("%d rounds under %u packets", rounds(1), sent);
}

/* With nothing to compile and no pause, packets often meet a replace half done. */
STRESS(replace_under_constant_traffic)
{
	int progs[] = { load_last_byte(PREDJIT_DOOR_RAW), load_last_byte(PREDJIT_DOOR_CLASSIC) };
	struct link link;
	u32 sent;

	open_link(&link);
	MUST(attach(progs[1], link.far, PREDJIT_INGRESS, PREDJIT_ACTION_DROP, 0));
	if (!MUST(fork())) {
		for (int round = 0; round < rounds(1); round++)
			MUST(attach(progs[round % 2], link.far, PREDJIT_INGRESS,
				    PREDJIT_ACTION_DROP, PREDJIT_ATTACH_REPLACE));
		_exit(0);
	}
	sent = judge_traffic(&link, 1, 0);
	TH_LOG("%d replaces under %u packets", rounds(1), sent);
}

/* Others come and go around a rule, which is itself replaced, and must hold throughout. */
STRESS(list_changes_under_constant_traffic)
{
	int progs[] = { load_last_byte(PREDJIT_DOOR_RAW), load_last_byte(PREDJIT_DOOR_CLASSIC) };
	struct predjit_detach other = {};
	struct link link;
	u32 sent;

	open_link(&link);
	other.ifindex = link.far;
	MUST(ADD_HANDLER(progs[0], link.far, PREDJIT_INGRESS, "a", COUNT));
	MUST(ADD_HANDLER(progs[0], link.far, PREDJIT_INGRESS, "rule", DROP));
	if (!MUST(fork())) {
		for (int round = 0; round < rounds(1); round++) {
			int prog = progs[rand() % 2];

			other.name[0] = "ab"[rand() % 2];
			if (!request(PREDJIT_IOC_DETACH, &other))
				MUST(ADD_HANDLER(prog, link.far, PREDJIT_INGRESS, "rule", DROP));
			else if (other.name[0] == 'a')
				MUST(ADD_HANDLER(prog, link.far, PREDJIT_INGRESS, "a", COUNT));
			else
				MUST(ADD_HANDLER(prog, link.far, PREDJIT_INGRESS, "b", COUNT));
		}
		_exit(0);
	}
	sent = judge_traffic(&link, 1, 0);
	TH_LOG("%d changes under %u packets", rounds(1), sent);
}

STRESS(lookups_race_with_writers)
{
	if (sysconf(_SC_NPROCESSORS_ONLN) < 2)
		SKIP(return, "it takes two CPUs");
	EXPECT_EQ(0, race_lookups(rounds(50)));
}

STRESS(chains_change_under_traffic)
{
	if (sysconf(_SC_NPROCESSORS_ONLN) < 2)
		SKIP(return, "it takes two CPUs");
	for (int jit = 0; jit < 2; jit++) {
		if (set_jit("enable", jit) >= 0)
			TH_LOG("JIT %d: %d rounds under %u runs", jit, rounds(100),
			       race_chains(rounds(100)));
	}
}

/* The child floods its link until it is killed. */
static pid_t flood(const struct link *link)
{
	pid_t child = MUST(fork());

	if (child)
		return child;
	close_device();
	/* Sending fails once the device has gone. The pauses leave room for the test. */
	for (int i = 0;; i++)
		if (write(link->sender, make_frame(ODD_SIZE, 0), ODD_SIZE) < 0 || i % 8 == 0)
			usleep(10000);
}

static void stop(pid_t child)
{
	MUST(kill(child, SIGKILL));
	MUST(waitpid(child, NULL, 0));
}

static void attach_both_ways(const struct link *link, enum predjit_door door)
{
	int prog = load_last_byte(door);

	MUST(attach(prog, link->far, PREDJIT_INGRESS, PREDJIT_ACTION_KEEP, 0));
	MUST(attach(prog, link->near, PREDJIT_EGRESS, PREDJIT_ACTION_DROP, 0));
	close(prog);
}

STRESS(devices_and_namespaces_go_under_handlers)
{
	for (int round = 0; round < rounds(100); round++) {
		struct link link;
		pid_t sender;

		open_link(&link);
		sender = flood(&link);
		attach_both_ways(&link, round / 2 % 2);
		if (round % 2) {
			ip("link del near");
			ASSERT_EQ(0, count_hooks());
		}
		stop(sender);
		close(link.sender);
		close(link.receiver);
	}
}

/* Two datagrams, of which only the second may arrive. */
static const u8 pair[2 * HALF] = { [0] = 1, [HALF - 1] = POISON, [HALF] = 2 };

STRESS(shapers_come_and_go_under_segmented_traffic)
{
	int poison = load_handler("ends_in_poison"), stamp = load_handler("stamp");
	int receiver, sender, far;
	u8 datagram[HALF];
	pid_t child;

	open_hosts();
	receiver = listen_on(RECEIVER, SOCK_DGRAM, GOOD_PORT);
	sender = open_gso_sender(RECEIVER_IPV4, HALF);
	far = enter_device("far");
	MUST(ADD_HANDLER(poison, far, PREDJIT_INGRESS, "poison", DROP));
	MUST(ADD_HANDLER(stamp, enter_device("out"), PREDJIT_EGRESS, "stamp", COUNT));
	child = MUST(fork());
	if (!child) {
		for (int round = 0; round < rounds(500); round++) {
			start_sqm("far", "fq_codel");
			stop_sqm("far");
		}
		_exit(0);
	}
	/* A shaper that goes takes its queue with it, so packets may be lost. */
	while (!MUST(waitpid(child, NULL, WNOHANG))) {
		send_bytes(sender, pair, sizeof(pair));
		while (recv(receiver, datagram, sizeof(datagram), MSG_DONTWAIT) > 0) {
			ASSERT_EQ(2, datagram[0]);
			ASSERT_EQ(STAMP, datagram[HALF - 1]);
		}
	}
	EXPECT_GT(read_handler("stamp").matches, 0);
}

STRESS(module_comes_and_goes_under_traffic)
{
	int counter = program_fd(load_object("chain.bpf.o"), "counter");
	struct link link;
	pid_t sender;

	open_link(&link);
	MUST(bpf_xdp_attach(link.far, counter, XDP_FLAGS_SKB_MODE, NULL));
	sender = flood(&link);
	for (int round = 0; round < rounds(50); round++) {
		attach_both_ways(&link, round % 2);
		/* A module's first boost has the verifier load some twenty probes. */
		if (round % 5 == 0)
			ASSERT_EQ(0, boost_quickly(counter));
		reload_predjit("");
	}
	stop(sender);
	TH_LOG("%d reloads", rounds(50));
}

/* Each instruction needs the one before, so that none can be folded away. */
static int load_long(u32 count)
{
	struct bpf_insn *insns = calloc(count, sizeof(*insns));
	struct pju_program program = { .insns = insns, .count = count };
	int prog;

	insns[0] = (struct bpf_insn)MOV(0, 1);
	for (u32 i = 1; i < count - 1; i++)
		insns[i] = i % 2 ? (struct bpf_insn)ADD(0, 2) :
			   (struct bpf_insn)INSN(BPF_ALU64 | BPF_XOR | BPF_K, 0, 0, 0, i);
	insns[count - 1] = (struct bpf_insn)EXIT;
	prog = pju_load(device(), &program, &(struct predjit_load){});
	free(insns);
	return prog;
}

static u64 long_result(u32 count, u32 size)
{
	u64 result = 1;

	for (u32 i = 1; i < count - 1; i++)
		result = i % 2 ? result + size : result ^ i;
	return result;
}

STRESS(large_program_fits)
{
	int prog = load_long(65536);

	ASSERT_GE(prog, 0) TH_LOG("%s", pju_error());
	EXPECT_EQ(long_result(65536, 3), run_on(prog, "abc", 3));
}

STRESS(process_is_killed_inside_an_ioctl)
{
	int counter = program_fd(load_object("chain.bpf.o"), "counter");

	for (int round = 0; round < rounds(100); round++) {
		pid_t child = MUST(fork());

		while (!child) {
			if (round % 3 == 0)
				close(load_long(20000));
			else if (round % 3 == 1)
				request(PREDJIT_IOC_RUN, &(struct predjit_run){
					.prog_fd = load_long(100),
					.repeat = ~0U,
				});
			else if (!boost(counter) || errno == EEXIST)
				unboost(counter);
		}
		usleep(rand() % 300000);
		stop(child);
	}
	EXPECT_EQ(XDP_PASS, verdict(counter, 1));
}

STRESS(reserve_is_filled_and_fragmented)
{
	struct { int prog; u32 count; } slots[64] = {};
	int refusals = 0;

	reload_predjit("reserve_kb=8");
	self->reserve = reserve_free();
	for (int round = 0; round < 150 + rounds(10); round++) {
		int i = rand() % ARRAY_SIZE(slots);

		if (slots[i].prog > 0) {
			ASSERT_EQ(long_result(slots[i].count, 2), run_on(slots[i].prog, "ab", 2));
			close(slots[i].prog);
		}
		slots[i].count = 3 + rand() % 100;
		slots[i].prog = load_long(slots[i].count);
		if (slots[i].prog < 0) {
			ASSERT_EQ(-ENOSPC, slots[i].prog);
			refusals++;
		}
	}
	EXPECT_GT(refusals, 0);
}

/* Has this thread's @nth allocation from now fail. */
static int plant_failure(int nth)
{
	int control = MUST(open("/proc/thread-self/fail-nth", O_RDWR));
	char text[16];

	MUST(write(control, text, snprintf(text, sizeof(text), "%d", nth)));
	return control;
}

/* Returns how many allocations off the failure still was: 0 if it has struck. */
static int withdraw_failure(int control)
{
	char text[16] = "";
	/* A failure that is still to come may strike either of these instead. */
	int left = pread(control, text, sizeof(text) - 1, 0) > 0 ? atoi(text) : 1;

	if (pwrite(control, "0", 1, 0) < 0)
		left = 1;
	close(control);
	return left;
}

/* Makes the request with its first allocation failing, then its second, until none is left. */
static int fail_each_allocation(unsigned long number, const void *argument, int *failures)
{
	device();
	for (int nth = 1;; nth++) {
		u8 copy[_IOC_SIZE(number)];
		int control, result;

		memcpy(copy, argument, sizeof(copy));
		control = plant_failure(nth);
		result = request(number, copy);
		if (withdraw_failure(control))
			return MUST(result);

		++*failures;
		if (result < 0 && result != -ENOMEM && result != -EFAULT)
			errx(1, "ioctl %lu, fault %d: %s", _IOC_NR(number), nth, pju_error());
		/* Some failures are survived. Undo the success, so that the next try is the same. */
		if (result > 0)
			close(result);
		if (number == PREDJIT_IOC_BOOST)
			unboost(((struct predjit_boost *)copy)->bpf_fd);
		if (!result && number == PREDJIT_IOC_ATTACH)
			MUST(detach(1, PREDJIT_INGRESS));
	}
}

static bool let_slabs_fail(void)
{
	write_file(FAILSLAB "verbose", "0");
	write_file("/sys/kernel/debug/fail_usercopy/verbose", "0");
	return write_file(FAILSLAB "ignore-gfp-wait", "N");
}

/* Returns as withdraw_failure() does, and leaves the module unloaded. */
static int insmod_with_failure(int nth, int *refusals)
{
	int module = MUST(open("predjit.ko", O_RDONLY)), control = plant_failure(nth);
	int error = syscall(SYS_finit_module, module, "", 0), left = withdraw_failure(control);

	close(module);
	if (error)
		++*refusals;
	else
		MUST(remove_module("predjit"));
	return left;
}

STRESS(each_allocation_of_module_init_fails_in_turn)
{
	int total, refusals = 0;

	if (!let_slabs_fail())
		SKIP(return, "the kernel lacks fault injection");
	MUST(remove_module("predjit"));
	total = INT_MAX - insmod_with_failure(INT_MAX, &refusals);
	ASSERT_EQ(0, refusals);
	for (int nth = max(total - INIT_ALLOCATIONS, 0); nth < total; nth++)
		insmod_with_failure(nth + 1, &refusals);
	MUST(insert_module("predjit.ko", ""));
	EXPECT_GT(refusals, 10);
	TH_LOG("the last %d of %d allocations failed; %d stopped insmod", INIT_ALLOCATIONS, total,
	       refusals);
}

#define FAIL_EACH(name, type, ...) \
	fail_each_allocation(PREDJIT_IOC_##name, &(struct type){ __VA_ARGS__ }, &failures)

STRESS(each_allocation_fails_in_turn)
{
	struct bpf_insn insns[] = { ADD(1, 2), LOAD(BPF_B, 0, 1, -1), EXIT };
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 20),
		BPF_STMT(BPF_RET | BPF_A, 0),
	};
	int bpf = program_fd(load_object("helpers.bpf.o"), "track_flows");
	int raw, classic, failures = 0;
	static u8 bytes[8192];

	if (!let_slabs_fail())
		SKIP(return, "the kernel lacks fault injection");
	write_file(FAIL_PAGES "verbose", "0");
	write_file(FAIL_PAGES "ignore-gfp-wait", "N");
	write_file(FAIL_PAGES "ignore-gfp-highmem", "N");
	write_file(FAIL_PAGES "min-order", "0");

	enter_namespace();
	raw = FAIL_EACH(LOAD, predjit_load, .insns = pju_pointer(insns),
			.insn_count = ARRAY_SIZE(insns), .constants = pju_pointer(bytes),
			.constants_size = 64);
	classic = FAIL_EACH(LOAD, predjit_load, .door = PREDJIT_DOOR_CLASSIC,
			    .insns = pju_pointer(filter), .insn_count = ARRAY_SIZE(filter));
	FAIL_EACH(RUN, predjit_run, raw, .buffer = pju_pointer(bytes), .size = sizeof(bytes));
	FAIL_EACH(RUN, predjit_run, classic, .buffer = pju_pointer(bytes), .size = sizeof(bytes),
		  .packet.fragment_size = 5000);
	FAIL_EACH(ATTACH, predjit_attach, raw, .ifindex = 1);
	FAIL_EACH(LIST_HOOKS, predjit_list, pju_pointer(bytes), sizeof(struct predjit_hook), 4);
	FAIL_EACH(BOOST, predjit_boost, bpf);
	FAIL_EACH(LIST_BOOSTS, predjit_list, pju_pointer(bytes), sizeof(struct predjit_boosted), 4);
	EXPECT_NE(XDP_ABORTED, verdict(bpf, 0));
	EXPECT_GT(failures, 20);
	TH_LOG("%d allocations failed", failures);
}

STRESS(packets_are_dropped_when_memory_fails)
{
	int receiver, sender, near, left = 0;
	u8 datagram[HALF];

	if (!let_slabs_fail())
		SKIP(return, "the kernel lacks fault injection");
	open_hosts();
	receiver = listen_on(RECEIVER, SOCK_DGRAM, GOOD_PORT);
	sender = open_gso_sender(RECEIVER_IPV4, HALF);
	near = enter_device("near");
	MUST(ADD_HANDLER(load_handler("ends_in_poison"), near, PREDJIT_EGRESS, "poison", DROP));
	for (int nth = 1; !left; nth++) {
		int control = plant_failure(nth);

		send(sender, pair, sizeof(pair), 0);
		left = withdraw_failure(control);
		while (recv(receiver, datagram, sizeof(datagram), MSG_DONTWAIT) > 0)
			ASSERT_EQ(2, datagram[0]);
	}
	EXPECT_GT(read_handler("poison").unjudged, 0);
}

STRESS(nothing_has_leaked)
{
	char report[4096] = "";
	int fd;

	/* kmemleak reports an object once it is five seconds old and has been missed twice. */
	for (int scan = 0; scan < 2; scan++) {
		sleep(5);
		if (!write_file(KMEMLEAK, "scan"))
			SKIP(return, "the kernel lacks kmemleak");
	}
	fd = MUST(open(KMEMLEAK, O_RDONLY));
	EXPECT_EQ(0, read(fd, report, sizeof(report) - 1)) TH_LOG("%s", report);
}

TEST_HARNESS_MAIN
