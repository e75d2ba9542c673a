// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: survey OBJECT...
 * Loads and boosts each object's networking programs, and prints a row for each: the object,
 * the program, its type, what became of it, and why.
 *
 * An object is loaded twice, and one copy is boosted for a while. Where the kernel can test-run a
 * program, the twins get the same packets before, during and after.
 */
#include <bpf/btf.h>

#include "test_run.h"

#define PACKETS		6
/* Twins may also agree or differ by chance, as when an allocation fails. A miscompile repeats. */
#define ATTEMPTS	3
#define TRY_AGAIN	2
/* Larger maps take long to walk. */
#define MAX_ENTRIES	256

enum state { UNLOADED, REFUSED, UNTESTED, VARIES, SAME, DIFFERS };
enum phase { BEFORE, DURING, AFTER };

struct row {
	const char *name;
	enum bpf_prog_type type;
	enum state state;
	bool wanted;
	char reason[PREDJIT_LOG_SIZE];
	int reference, subject;		/* the twins' descriptors */
};

static const char *file;
static struct row *rows, *rows_end;

#define for_each_row(row)	for (struct row *row = rows; row < rows_end; row++)

/*
 * The type of a program in one of the sections that objects.sh looks for, or else 0. The older
 * tests add to a section's name, so that libbpf does not know it.
 */
static enum bpf_prog_type networking_type(const struct bpf_program *program)
{
	static const struct {
		const char *prefix;
		enum bpf_prog_type type;
	} sections[] = {
		{ "xdp", BPF_PROG_TYPE_XDP }, { "tc", BPF_PROG_TYPE_SCHED_CLS },
		{ "classifier", BPF_PROG_TYPE_SCHED_CLS }, { "action", BPF_PROG_TYPE_SCHED_ACT },
		{ "socket", BPF_PROG_TYPE_SOCKET_FILTER }, { "sk_skb", BPF_PROG_TYPE_SK_SKB },
		{ "sk_msg", BPF_PROG_TYPE_SK_MSG }, { "sk_" }, { "netkit" }, { "cgroup" },
		{ "sockops" }, { "lwt_" }, { "flow_dissector" }, { "netfilter" },
	};
	const char *section = bpf_program__section_name(program);

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		if (!strncmp(section, sections[i].prefix, strlen(sections[i].prefix)))
			return bpf_program__type(program) ?: sections[i].type;
	}
	return BPF_PROG_TYPE_UNSPEC;
}

static bool is_named(const struct btf *btf, u32 id, const char *name)
{
	return !strcmp(btf__name_by_offset(btf, btf__type_by_id(btf, id)->name_off), name);
}

/* Some of these keep the verifier busy for a million steps. */
static bool is_meant_to_fail(const struct btf *btf, const char *name)
{
	for (u32 id = 1; btf && id < btf__type_cnt(btf); id++) {
		const struct btf_type *tag = btf__type_by_id(btf, id);

		if (btf_is_decl_tag(tag) && is_named(btf, id, "comment:test_expect_failure") &&
		    is_named(btf, tag->type, name))
			return true;
	}
	return false;
}

static void list_programs(void)
{
	struct bpf_object *object = bpf_object__open(file);
	struct bpf_program *program;
	int count = 0;

	if (!object) {
		printf("%s\t-\t-\tunloaded\tlibbpf cannot open it\n", file);
		exit(0);
	}
	bpf_object__for_each_program(program, object)
		count++;
	rows = calloc(count + 1, sizeof(*rows));
	rows_end = rows;
	bpf_object__for_each_program(program, object) {
		const char *name = bpf_program__name(program);

		if (!networking_type(program))
			continue;
		*rows_end = (struct row){ name, networking_type(program) };
		rows_end->wanted = !is_meant_to_fail(bpf_object__btf(object), name);
		if (!rows_end->wanted)
			snprintf(rows_end->reason, sizeof(rows_end->reason),
				 "it is meant to fail");
		rows_end++;
	}
}

/* Loads @only, or else all that are wanted. Returns NULL and sets errno if that fails. */
static struct bpf_object *load(const struct row *only)
{
	struct bpf_object *object = bpf_object__open(file);
	struct bpf_program *program;
	struct bpf_map *map;
	int error;

	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(program, false);
	for_each_row(row) {
		program = bpf_object__find_program_by_name(object, row->name);
		bpf_program__set_autoload(program, only ? row == only : row->wanted);
		if (!bpf_program__type(program))
			bpf_program__set_type(program, row->type);
		bpf_program__set_flags(program, bpf_program__flags(program) | BPF_F_ANY_ALIGNMENT);
	}
	bpf_object__for_each_map(map, object) {
		bpf_map__set_pin_path(map, NULL);
		if (bpf_map__type(map) == BPF_MAP_TYPE_STRUCT_OPS)
			bpf_map__set_autocreate(map, false);
	}
	error = bpf_object__load(object);
	if (!error)
		return object;
	bpf_object__close(object);
	errno = -error;
	return NULL;
}

/* As many programs as the kernel takes. */
static struct bpf_object *load_subject(void)
{
	struct bpf_object *object = load(NULL);
	bool hopeless;

	if (object)
		return object;
	/* It fails without any program if it needs a map or a symbol that the kernel lacks. */
	object = load(rows_end);
	hopeless = !object;
	bpf_object__close(object);
	for_each_row(row) {
		object = row->wanted && !hopeless ? load(row) : NULL;
		if (row->wanted && !object)
			snprintf(row->reason, sizeof(row->reason), "%m");
		row->wanted = !!object;
		bpf_object__close(object);
	}
	return hopeless ? NULL : load(NULL);
}

/* Some of the kernel's JITs have faults, so the reference is interpreted if it can be. */
static struct bpf_object *load_reference(void)
{
	int jit = set_jit("enable", 0);
	struct bpf_object *object = load(NULL);

	set_jit("enable", jit);
	return object ?: load(NULL);
}

__printf(3, 4)
static void note_difference(struct row *row, enum phase phase, const char *format, ...)
{
	va_list args;

	if (row->state != SAME)
		return;
	row->state = phase == BEFORE ? VARIES : DIFFERS;
	va_start(args, format);
	vsnprintf(row->reason, sizeof(row->reason), format, args);
	va_end(args);
}

static bool may_run(const struct row *row)
{
	static const char *const exceptions[] = {
		/* They show where their stack is, or what it held before. Boost changes both. */
		"uninitialized_stack2", "state_equality_check_way_1", "state_equality_check_way_2",
		"array_map_using_bpf_b", "unpriv_return_pointer", "stack_no_skb_load_bytes",
		/* They take 200 objects from the kernel's allocator, which often runs dry. */
		"map_list_push_pop_multiple", "inner_map_list_push_pop_multiple",
		"global_list_push_pop_multiple",
	};

	for (size_t i = 0; i < ARRAY_SIZE(exceptions); i++) {
		if (!strcmp(row->name, exceptions[i]))
			return false;
	}
	/* Under a JIT whose subprograms count tail calls for themselves, it takes 2^33 steps. */
	return strcmp(file, "tailcall_bpf2bpf_hierarchy3.o");
}

static void compare_runs(struct row *row, enum phase phase)
{
	for (int i = 0; i < PACKETS; i++) {
		u8 packet[MAX_PACKET];
		size_t size = make_packet(packet);
		struct outcome wanted = run_packet(row->reference, packet, size);
		struct outcome got = run_packet(row->subject, packet, size);

		if (row->state == UNTESTED && phase == BEFORE && !wanted.error)
			row->state = SAME;
		if (wanted.verdict != got.verdict)
			note_difference(row, phase, "%u for %u", got.verdict, wanted.verdict);
		else if (memcmp(&wanted, &got, sizeof(got)))
			note_difference(row, phase, "the packet");
	}
}

static bool is_comparable(const struct bpf_map *map)
{
	switch (bpf_map__type(map)) {
	case BPF_MAP_TYPE_ARRAY:
	case BPF_MAP_TYPE_PERCPU_ARRAY:
	case BPF_MAP_TYPE_HASH:
	case BPF_MAP_TYPE_PERCPU_HASH:
		return bpf_map__max_entries(map) <= MAX_ENTRIES && bpf_map__autocreate(map) &&
		       bpf_map__value_size(map) <= 1 << 16 &&
		       !(bpf_map__map_flags(map) & BPF_F_WRONLY);
	default:
		return false;
	}
}

/* The programs share their maps, so a difference there counts for all of them. */
static void compare(struct bpf_object *reference, struct bpf_object *subject, enum phase phase)
{
	struct bpf_map *map, *twin = NULL;

	for_each_row(row) {
		if (row->state >= UNTESTED && may_run(row))
			compare_runs(row, phase);
	}
	bpf_object__for_each_map(map, subject) {
		twin = bpf_object__next_map(reference, twin);
		if (!is_comparable(map) || maps_agree(bpf_map__fd(map), bpf_map__fd(twin)))
			continue;
		for_each_row(row)
			note_difference(row, phase, "the map %s", bpf_map__name(map));
	}
}

static void boost_row(struct row *row)
{
	int error = boost(row->subject);

	/* The code of earlier objects is freed only after a grace period. */
	for (int tries = 0; error == -ENOSPC && tries < 5; tries++) {
		sleep(1);
		error = boost(row->subject);
	}
	if (error) {
		row->state = REFUSED;
		snprintf(row->reason, sizeof(row->reason), "%s", pju_error());
	} else if (!*row->reason && count_calls(row->subject, "", PREDJIT_CALL_KEPT)) {
		snprintf(row->reason, sizeof(row->reason),
				 "it calls a function that has no signature");
	}
}

static void try_programs(struct bpf_object *subject)
{
	struct bpf_object *reference = load_reference();

	if (!reference)
		err(1, "%s: loading it again", file);
	for_each_row(row) {
		if (!row->wanted)
			continue;
		row->state = UNTESTED;
		row->reference = program_fd(reference, row->name);
		row->subject = program_fd(subject, row->name);
	}
	compare(reference, subject, BEFORE);
	for_each_row(row) {
		if (row->wanted)
			boost_row(row);
	}
	compare(reference, subject, DURING);
	MUST(request(PREDJIT_IOC_UNBOOST,
		     &(struct predjit_unboost){ .flags = PREDJIT_UNBOOST_ALL }));
	compare(reference, subject, AFTER);
}

static int survey(bool last_attempt)
{
	static const char *const states[] = {
		"unloaded", "refused", "untested", "varies", "same", "differs"
	};
	struct bpf_object *subject;

	list_programs();
	subject = load_subject();
	if (subject)
		try_programs(subject);
	for_each_row(row) {
		if (row->state == DIFFERS && !last_attempt) {
			warnx("%s: %s differs (%s); trying again", file, row->name, row->reason);
			return TRY_AGAIN;
		}
	}
	for_each_row(row) {
		printf("%s\t%s\t%s\t%s\t%s\n", file, row->name, libbpf_bpf_prog_type_str(row->type),
		       states[row->state], row->reason);
	}
	return 0;
}

/* The end of a process frees all that it has loaded. */
static int survey_in_child(bool last_attempt)
{
	pid_t child = MUST(fork());
	int status;

	if (!child)
		exit(survey(last_attempt));
	MUST(waitpid(child, &status, 0));
	return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

int main(int argc, char **argv)
{
	libbpf_set_print(NULL);
	enter_namespace();
	/* Per-CPU maps agree only if both twins run on one CPU. */
	stay_on_this_cpu();
	for (int i = 1; i < argc; i++) {
		int status = TRY_AGAIN;

		file = argv[i];
		for (int attempt = 1; status == TRY_AGAIN; attempt++)
			status = survey_in_child(attempt == ATTEMPTS);
		if (status)
			errx(1, "%s: the survey failed", file);
	}
	return 0;
}
