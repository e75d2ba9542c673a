// SPDX-License-Identifier: GPL-2.0
/*
 * Linux's own test programs for tail calls, bpf_loop, iteration over maps, timers and cgroups.
 * Each object is loaded three times: left alone, boosted, and boosted and then unboosted. All
 * three must give the same results, and leave the same contents in their maps.
 */
#include <netinet/in.h>

#include "test_run.h"
#include "transcript.h"
#include "callback_support.h"
#include "harness.h"

#define MAX_LINKS	8
#define MAX_TARGETS	5

static int cgroup;

static u32 run(const struct bpf_program *program)
{
	static const u8 frame[ETH_ZLEN];
	struct outcome outcome = run_packet(bpf_program__fd(program), frame, sizeof(frame));

	MUST(outcome.error);
	return outcome.verdict;
}

static u32 run_named(const struct bpf_object *object, const char *name)
{
	return run(bpf_object__find_program_by_name(object, name));
}

static void note_global(const struct bpf_object *object, const char *name)
{
	note("%s=%d", name, (int)get_global(object, name));
}

/* Runs the chain as it is whole, and again as each of its targets goes. */
static void drive_chain(const struct bpf_object *object)
{
	static const u32 selectors[] = { 0, 1, 2, 3, 1234, 5678 };
	int table = bpf_object__find_map_fd_by_name(object, "jmp_table");
	u32 count;

	for (count = 0; count < MAX_TARGETS; count++) {
		char name[] = "classifier_0";
		int target;

		name[strlen(name) - 1] += count;
		if (!bpf_object__find_program_by_name(object, name))
			break;
		target = program_fd(object, name);
		MUST(bpf_map_update_elem(table, &count, &target, BPF_ANY));
	}
	for (u32 gone = 0; gone <= count; gone++) {
		for (size_t i = 0; i < ARRAY_SIZE(selectors); i++) {
			set_global(object, "selector", selectors[i]);
			set_global(object, "noise", i & 1);
			note("%u", run_named(object, "entry"));
		}
		bpf_map_delete_elem(table, &gone);
	}
}

static void drive_endless_chain(const struct bpf_object *object)
{
	drive_chain(object);
	note_global(object, "count");
}

static void drive_own_chain(const struct bpf_object *object)
{
	int entry = program_fd(object, "entry");

	MUST(bpf_map_update_elem(bpf_object__find_map_fd_by_name(object, "jmp_table"), &(u32){ 0 },
				 &entry, BPF_ANY));
	run_named(object, "entry");
	note_global(object, "count");
}

/* Its table is filled as it is loaded. */
static void drive_last_program(const struct bpf_object *object)
{
	note("%u", run(bpf_object__prev_program(object, NULL)));
}

/* Gives the keys from 0 to 12 a value, as far as they fit. */
static void fill_maps(const struct bpf_object *object)
{
	u64 values[libbpf_num_possible_cpus()];
	struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		for (u32 key = 0; key <= 12 && !bpf_map__is_internal(map); key++) {
			for (size_t i = 0; i < ARRAY_SIZE(values); i++)
				values[i] = (key + 1) * 0x100000001;
			bpf_map_update_elem(bpf_map__fd(map), &key, values, BPF_ANY);
		}
	}
}

static void drive_loops(const struct bpf_object *object)
{
	struct bpf_program *program;

	fill_maps(object);
	set_global(object, "pid", getpid());
	set_global(object, "nested_callback_nr_loops", 3);
	set_global(object, "stop_index", 50);
	for (int loops = 0; loops <= 100; loops += 50) {
		set_global(object, "nr_loops", loops);
		set_global(object, "callback_selector", loops ? 0x0f : 0xf0);
		bpf_object__for_each_program(program, object) {
			run(program);
			note("%d/%d", (int)get_global(object, "nr_loops_returned"),
			     (int)get_global(object, "g_output"));
		}
	}
	note_global(object, "err");
}

static void drive_iteration(const struct bpf_object *object)
{
	fill_maps(object);
	for (int use_array = 0; use_array < 2; use_array++) {
		set_global(object, "use_array", use_array);
		note("%u", run_named(object, "test_pkt_access"));
	}
}

/* Each bit of "ok" stands for a sequence of callbacks that has ended. */
static void drive_timers(const struct bpf_object *object)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object) {
		if (!bpf_program__autoload(program))
			continue;
		run(program);
		EVENTUALLY(get_global(object, "ok"));
	}
	EVENTUALLY(get_global(object, "ok") == 7 && get_global(object, "abs_data") == 12 &&
		   get_global(object, "pinned_callback_check") == 2);
	note_global(object, "ok");
	note_global(object, "err");
	note_global(object, "callback_check");
	note_global(object, "abs_data");
}

static void use_file(const char *path)
{
	int file = open(path, O_RDONLY);
	char text[64];

	note_result(file < 0 ? file : read(file, text, sizeof(text)));
	close(file);
}

static void use_sockets(void)
{
	int client = MUST(socket(AF_INET, SOCK_DGRAM, 0)), server = socket(AF_INET, SOCK_DGRAM, 0);
	struct sockaddr_in peer = {};
	u8 service = 0x70;

	note_result(server);
	note_result(setsockopt(client, SOL_IP, IP_TOS, &service, 1));
	note_result(getsockopt(client, SOL_IP, IP_TOS, &service, &(socklen_t){ 1 }));
	note("tos=%x", service);

	/* The port that connect_force_port4 leads to. */
	bind(server, ipv4_address(INADDR_LOOPBACK, 60123), IPV4_SIZE);
	note_result(connect(client, ipv4_address(INADDR_LOOPBACK, 60000), IPV4_SIZE));
	note_result(getpeername(client, &peer, &(socklen_t){ sizeof(peer) }));
	note("peer=%d", ntohs(peer.sin_port));
	note_result(getsockname(client, &peer, &(socklen_t){ sizeof(peer) }));
	note("forced=%d", ntohs(peer.sin_port) == 22222);
	note_result(sendto(client, "", 1, 0, ipv4_address(INADDR_LOOPBACK, 60123), IPV4_SIZE));
	if (server >= 0)
		note_result(recv(server, &service, 1, 0));
	close(client);
	close(server);
}

static void drive_cgroup(const struct bpf_object *object)
{
	struct bpf_program *program;
	int links[MAX_LINKS], count = 0;

	set_global(object, "page_size", getpagesize());
	bpf_object__for_each_program(program, object) {
		links[count++] = MUST(bpf_link_create(bpf_program__fd(program), cgroup,
						      bpf_program__expected_attach_type(program),
						      NULL));
	}
	use_file("/dev/null");
	use_file("/dev/zero");
	use_file("/proc/sys/net/ipv4/tcp_mem");
	use_file("/proc/sys/net/ipv4/udp_mem");
	use_sockets();
	while (count)
		close(links[--count]);
}

static void drive_counting_cgroup(const struct bpf_object *object)
{
	drive_cgroup(object);
	note_global(object, "invocations");
}

/* What an object needs of the kernel. */
enum need {
	ANY_KERNEL,
	FULL_JIT,			/* with callbacks, or with tail calls from subprograms */
	ONE_COUNT,			/* of tail calls, for a program and all its subprograms */
};

FIXTURE(object) {
	int old_jit;
};

FIXTURE_VARIANT(object) {
	const char *file;
	void (*drive)(const struct bpf_object *object);
	const char *words;		/* in the transcript, to show that the programs ran */
	enum need need;
};

FIXTURE_VARIANT_ADD(object, tailcall1) {
	"linux_tailcall1.bpf.o", drive_chain, "0 1 1 1 1 1 1 2 2 2 2 2 2 3"
};
FIXTURE_VARIANT_ADD(object, tailcall2) {
	"linux_tailcall2.bpf.o", drive_chain, "2 2 2 2 2 2 2"
};
FIXTURE_VARIANT_ADD(object, tailcall3) {
	"linux_tailcall3.bpf.o", drive_endless_chain, "count=198"
};
FIXTURE_VARIANT_ADD(object, tailcall4) {
	"linux_tailcall4.bpf.o", drive_chain, "0 1 2 3 3 3"
};
FIXTURE_VARIANT_ADD(object, tailcall5) {
	"linux_tailcall5.bpf.o", drive_chain, "0 0 0 0 1 2"
};
FIXTURE_VARIANT_ADD(object, tailcall6) {
	"linux_tailcall6.bpf.o", drive_endless_chain, "count=198"
};
FIXTURE_VARIANT_ADD(object, tailcall_bpf2bpf1) {
	"linux_tailcall_bpf2bpf1.bpf.o", drive_chain, "1 120", FULL_JIT
};
FIXTURE_VARIANT_ADD(object, tailcall_bpf2bpf2) {
	"linux_tailcall_bpf2bpf2.bpf.o", drive_endless_chain, "count=198", FULL_JIT
};
FIXTURE_VARIANT_ADD(object, tailcall_bpf2bpf3) {
	"linux_tailcall_bpf2bpf3.bpf.o", drive_chain, "180 120", FULL_JIT
};
FIXTURE_VARIANT_ADD(object, tailcall_bpf2bpf4) {
	"linux_tailcall_bpf2bpf4.bpf.o", drive_endless_chain, "count=186", FULL_JIT
};
FIXTURE_VARIANT_ADD(object, tailcall_bpf2bpf6) {
	"linux_tailcall_bpf2bpf6.bpf.o", drive_chain, "0 1", FULL_JIT
};
FIXTURE_VARIANT_ADD(object, tailcall_bpf2bpf_hierarchy1) {
	"linux_tailcall_bpf2bpf_hierarchy1.bpf.o", drive_own_chain, "count=34", ONE_COUNT
};
FIXTURE_VARIANT_ADD(object, tailcall_bpf2bpf_hierarchy2) {
	"linux_tailcall_bpf2bpf_hierarchy2.bpf.o", drive_last_program, "", FULL_JIT
};
FIXTURE_VARIANT_ADD(object, tailcall_bpf2bpf_hierarchy3) {
	"linux_tailcall_bpf2bpf_hierarchy3.bpf.o", drive_last_program, "33", ONE_COUNT
};
FIXTURE_VARIANT_ADD(object, bpf_loop) {
	"linux_bpf_loop.bpf.o", drive_loops, "51/1225", FULL_JIT
};
FIXTURE_VARIANT_ADD(object, for_each_array_map_elem) {
	"linux_for_each_array_map_elem.bpf.o", drive_iteration, "0 0", FULL_JIT
};
FIXTURE_VARIANT_ADD(object, for_each_hash_map_elem) {
	"linux_for_each_hash_map_elem.bpf.o", drive_iteration, "0 0", FULL_JIT
};
FIXTURE_VARIANT_ADD(object, for_each_multi_maps) {
	"linux_for_each_multi_maps.bpf.o", drive_iteration, "0 0", FULL_JIT
};
FIXTURE_VARIANT_ADD(object, timer) {
	"linux_timer.bpf.o", drive_timers, "ok=7 err=0 callback_check=42 abs_data=12", FULL_JIT
};
FIXTURE_VARIANT_ADD(object, dev_cgroup) {
	"linux_dev_cgroup.bpf.o", drive_cgroup, "+ EPERM + +"
};
FIXTURE_VARIANT_ADD(object, test_sysctl_prog) {
	"linux_test_sysctl_prog.bpf.o", drive_cgroup, "+ + + EPERM"
};
FIXTURE_VARIANT_ADD(object, test_sysctl_loop1) {
	"linux_test_sysctl_loop1.bpf.o", drive_cgroup, "EPERM"
};
FIXTURE_VARIANT_ADD(object, sockopt_multi) {
	"linux_sockopt_multi.bpf.o", drive_cgroup, "tos=a0"
};
FIXTURE_VARIANT_ADD(object, connect_force_port4) {
	"linux_connect_force_port4.bpf.o", drive_cgroup, "forced=1"
};
FIXTURE_VARIANT_ADD(object, cgroup_getset_retval_setsockopt) {
	"linux_cgroup_getset_retval_setsockopt.bpf.o", drive_counting_cgroup, "invocations=4"
};
FIXTURE_VARIANT_ADD(object, cg_storage_multi_isolated) {
	"linux_cg_storage_multi_isolated.bpf.o", drive_counting_cgroup, "invocations=3"
};
/* It is compiled with the host's SOCK_DGRAM, and MIPS has another. */
FIXTURE_VARIANT_ADD(object, udp_limit) {
	"linux_udp_limit.bpf.o", drive_counting_cgroup,
	SOCK_DGRAM == 2 ? "invocations=3" : "invocations=0"
};

FIXTURE_SETUP(object)
{
	const char *obstacle = choose_kernel_jit(false, &self->old_jit);

	if (obstacle)
		SKIP(return, "%s", obstacle);
	if (access(variant->file, R_OK))
		SKIP(return, "built without the kernel's source");
	libbpf_set_print(NULL);
	/* Per-CPU maps agree only if all copies run on one CPU. */
	stay_on_this_cpu();
	cgroup = enter_cgroup();
}

FIXTURE_TEARDOWN(object)
{
	set_jit("enable", self->old_jit);
	request(PREDJIT_IOC_UNBOOST, &(struct predjit_unboost){ .flags = PREDJIT_UNBOOST_ALL });
}

/* Returns NULL if the kernel refuses it. */
static struct bpf_object *try_to_load(const char *file)
{
	struct bpf_object *object = bpf_object__open(file);
	struct bpf_program *program;

	if (!object)
		err(1, "%s", file);
	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(program,
					  bpf_program__type(program) != BPF_PROG_TYPE_SYSCALL);
	return bpf_object__load(object) ? NULL : object;
}

/* Where each subprogram counts for itself, a chain that forks would take 2^33 steps. */
static bool kernel_keeps_one_count(void)
{
	struct bpf_object *object = try_to_load("linux_tailcall_bpf2bpf_hierarchy2.bpf.o");

	return object && run(bpf_object__prev_program(object, NULL)) == 33;
}

static void reach_phase(struct __test_metadata *_metadata, const struct bpf_object *object,
			enum phase phase)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object) {
		if (phase == BEFORE || !bpf_program__autoload(program))
			continue;
		ASSERT_EQ(0, boost(bpf_program__fd(program)))
			TH_LOG("%s: %s", bpf_program__name(program), pju_error());
	}
	if (phase == AFTER)
		MUST(request(PREDJIT_IOC_UNBOOST,
			     &(struct predjit_unboost){ .flags = PREDJIT_UNBOOST_ALL }));
}

static void compare_maps(struct __test_metadata *_metadata, const struct bpf_object *first,
			 const struct bpf_object *object, enum phase phase)
{
	struct bpf_map *map, *twin = NULL;

	bpf_object__for_each_map(map, object) {
		twin = bpf_object__next_map(first, twin);
		if (bpf_map__type(map) == BPF_MAP_TYPE_PROG_ARRAY ||
		    bpf_map__type(map) == BPF_MAP_TYPE_LRU_HASH)
			continue;
		EXPECT_TRUE(maps_agree(bpf_map__fd(map), bpf_map__fd(twin)))
			TH_LOG("%s, %s", bpf_map__name(map), phase_names[phase]);
	}
}

/* It fails where timers do, for the same reason. */
static bool lacks_socket_storage(const struct bpf_object *object)
{
	int socket_fd = MUST(socket(AF_INET, SOCK_DGRAM, 0));
	bool lacks = false;
	struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		u8 value[256] = {};

		if (bpf_map__type(map) == BPF_MAP_TYPE_SK_STORAGE &&
		    bpf_map__value_size(map) <= sizeof(value))
			lacks |= bpf_map_update_elem(bpf_map__fd(map), &socket_fd, value, 0) == -ENOMEM;
	}
	close(socket_fd);
	return lacks;
}

static void compare_phases(struct __test_metadata *_metadata,
			   const FIXTURE_VARIANT(object) * variant)
{
	struct bpf_object *first = try_to_load(variant->file);
	const char *wanted;

	/* Linux 6.1 on ARM refuses a program with an atomic operation while its JIT is on. */
	if (!first && (variant->need != ANY_KERNEL || errno == ENOTSUPP))
		SKIP(return, "the kernel does not load it");
	ASSERT_TRUE(!!first);
	if (variant->need == ONE_COUNT && !kernel_keeps_one_count())
		SKIP(return, "the kernel's own code would run for hours");
	if (variant->drive == drive_timers && find_timer_obstacle())
		SKIP(return, "%s", find_timer_obstacle());
	if (lacks_socket_storage(first))
		SKIP(return, "this kernel cannot allocate a socket's storage");
	variant->drive(first);
	wanted = take_transcript();
	EXPECT_CONTAINS(wanted, variant->words);
	for (enum phase phase = DURING; phase < PHASES; phase++) {
		struct bpf_object *object = try_to_load(variant->file);

		ASSERT_TRUE(!!object);
		reach_phase(_metadata, object, phase);
		variant->drive(object);
		EXPECT_STREQ(wanted, take_transcript()) TH_LOG("%s", phase_names[phase]);
		compare_maps(_metadata, first, object, phase);
	}
}

TEST_F(object, interpreted)
{
	compare_phases(_metadata, variant);
}

TEST_F(object, jited)
{
#if defined(__powerpc__) && !defined(__powerpc64__)
	SKIP(return, "the kernel's PPC32 JIT can overrun its buffer on these programs");
#endif
	set_jit("enable", 1);
	compare_phases(_metadata, variant);
}

TEST_HARNESS_MAIN
