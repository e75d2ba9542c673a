// SPDX-License-Identifier: GPL-2.0
/*
 * The differential suites inside a running kernel, through /dev/predjit.
 *
 *   compiler_test [SUITE...]
 *
 * PREDJIT_COUNT and PREDJIT_SEED choose the random programs, PREDJIT_THOROUGH
 * the largest shapes, VECTORS the folder of public vectors, and CSMITH a folder
 * that csmith.py has filled. The folder "cases" lies in the current one.
 */
#include <bpf/bpf.h>
#include <err.h>
#include <linux/if_ether.h>
#include <unistd.h>

#include "assemble.h"
#include "device.h"
#include "kernel_jit.h"
#include "xdp_cases.h"

/* The map value that a boosted program has for a buffer: its length, then the bytes. */
#define VALUE_HEADER	8
#define VALUE_SIZE	1024
#define MAX_BOOST_LENGTH 255
/* Each run with globals needs the program loaded afresh, which takes long under emulation. */
#define MAX_FRESH_LOADS	2

/* These compile so much that emulated boards run them only when asked. */
static const char slow_suites[] = "operations shapes objects csmith";

static int device, map;

/* Boosted runs, by how they compared with the kernel's interpreter. */
static struct {
	u64 same, different, without_interpreter;
} baseline;

static void refuse(struct execution *out, int error, u32 insn)
{
	out->error = error;
	out->refused_insn = insn;
	snprintf(out->log, sizeof(out->log), "%s", pju_error());
}

static void run_once(int program, bool classic, const struct input *input, struct run *run)
{
	struct predjit_run request = {
		.prog_fd = program,
		.buffer = pju_pointer(run->buffer),
		.size = input->length,
		.misalignment = input->place % 8,
		.budget = run->budget,
	};

	if (classic)
		request.packet = (struct predjit_packet){
			.mark = mock_ancillary(SKF_AD_MARK, 0, 0),
			.fragment_size = input->fragment,
			.network_offset = min_t(u32, MOCK_NETWORK_OFFSET, input->length),
			.protocol = mock_ancillary(SKF_AD_PROTOCOL, 0, 0),
			.vlan_protocol = ETH_P_8021Q,
			.vlan_tci = mock_ancillary(SKF_AD_VLAN_TAG, 0, 0),
			.type = mock_ancillary(SKF_AD_PKTTYPE, 0, 0),
		};
	if (pju_ioctl(device, PREDJIT_IOC_RUN, &request))
		snprintf(run->misconduct, sizeof(run->misconduct), "cannot run: %s", pju_error());
	run->result = request.result;
	run->fault = request.fault ? PJ_FAULT_WORD(request.fault, request.fault_insn) : 0;
}

/* Returns the descriptor, or an error that it has also noted in @out. */
static int load_trial(const struct trial *trial, struct execution *out)
{
	const struct program *program = &trial->program;
	struct pju_program source = {
		.door = program->classic ? PJ_DOOR_CLASSIC : PJ_DOOR_RAW,
		.insns = program->insns,
		.count = program->count,
		.constants = program->constants_size ? (u8 *)program->constants : NULL,
		.constants_size = program->constants_size,
		.globals = (u8 *)program->globals,
		.globals_size = program->globals_size,
		.pointers = (struct predjit_pointer *)program->pointers,
		.pointer_count = program->pointer_count,
	};
	struct predjit_load load = {
		.flags = program->extended ? PREDJIT_COMPILE_EXTENDED : 0,
		.disabled_passes = trial->disabled_passes,
	};
	int fd = pju_load(device, &source, &load);

	if (fd < 0)
		refuse(out, fd, load.refused_insn);
	return fd;
}

static void read_globals(int program, struct run *run)
{
	struct predjit_globals request = {
		.prog_fd = program,
		.globals = pju_pointer(run->globals),
		.globals_size = sizeof(run->globals),
	};

	if (pju_ioctl(device, PREDJIT_IOC_GLOBALS, &request))
		snprintf(run->misconduct, sizeof(run->misconduct), "no globals: %s", pju_error());
}

static void execute_loaded(const struct trial *trial, struct execution *out)
{
	int fd = load_trial(trial, out), used = 0;

	for (u32 i = 0; i < trial->input_count && fd >= 0; i++) {
		out->runs[i].wanted &= used < MAX_FRESH_LOADS;
		if (!out->runs[i].wanted)
			continue;
		if (trial->program.globals_size && used++) {
			close(fd);
			fd = load_trial(trial, out);
		}
		run_once(fd, trial->program.classic, &trial->inputs[i], &out->runs[i]);
		read_globals(fd, &out->runs[i]);
	}
	close(fd);
}

static int load_into_linux(const struct program *program)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_flags = BPF_F_ANY_ALIGNMENT);
	struct program whole = {};
	int fd;

	append(&whole, INSN(WIDE_LOAD, 1, BPF_PSEUDO_MAP_VALUE, 0, map), REST(VALUE_HEADER),
	       LOAD(B, 2, 1, -VALUE_HEADER));
	append_listing(&whole, &(struct listing){ program->insns, program->count });
	fd = bpf_prog_load(BPF_PROG_TYPE_SCHED_CLS, "differential", "GPL", whole.insns, whole.count,
			   &options);
	program_free(&whole);
	return fd;
}

static void run_in_linux(int program, const struct input *input, struct run *run)
{
	u8 value[VALUE_SIZE] = { input->length }, packet[ETH_ZLEN] = {};
	struct bpf_test_run_opts test = {
		.sz = sizeof(test),
		.data_in = packet,
		.data_size_in = sizeof(packet),
	};
	u32 key = 0;

	if (input->length > MAX_BOOST_LENGTH)
		errx(1, "an input does not fit the map");
	memcpy(value + VALUE_HEADER, run->buffer, input->length);
	if (bpf_map_update_elem(map, &key, value, BPF_ANY) ||
	    bpf_prog_test_run_opts(program, &test) || bpf_map_lookup_elem(map, &key, value))
		snprintf(run->misconduct, sizeof(run->misconduct), "cannot run: %m");
	memcpy(run->buffer, value + VALUE_HEADER, input->length);
	run->result = test.retval;
}

/* Returns -1 if the kernel compiles every program, or insists on its JIT for this one. */
static int load_interpreted(const struct program *program)
{
	int old_jit = set_jit("enable", 0), fd = load_into_linux(program);
	struct bpf_prog_info info = {};

	set_jit("enable", old_jit);
	if (fd == -EINVAL)
		return -1;
	if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &(u32){ sizeof(info) }))
		err(1, "loading a program for the interpreter");
	if (!info.jited_prog_len)
		return fd;
	close(fd);
	return -1;
}

/* Runs a boosted program, and its interpreted twin on the same input. */
static void run_twins(int boosted, int interpreted, const struct input *input, struct run *run)
{
	struct run twin = {};

	run_in_linux(boosted, input, run);
	if (interpreted < 0) {
		baseline.without_interpreter++;
		return;
	}
	twin.buffer = input_bytes(input);
	run_in_linux(interpreted, input, &twin);
	if (!twin.misconduct[0] && twin.result == run->result &&
	    !memcmp(twin.buffer, run->buffer, input->length)) {
		baseline.same++;
	} else {
		baseline.different++;
		snprintf(run->misconduct, sizeof(run->misconduct),
			 "result %#llx; the kernel's interpreter gives %#llx%s", run->result,
			 twin.result, twin.result == run->result ? ", but other memory" : "");
	}
	free(twin.buffer);
}

static bool report_baseline(u32 number)
{
	bool passed = !baseline.different;

	printf("%s %u kernel boost against the kernel's interpreter", passed ? "ok" : "not ok",
	       number);
	if (!baseline.same && !baseline.different)
		puts(" # SKIP the kernel has none");
	else
		printf(": %llu runs the same, %llu different\n", baseline.same, baseline.different);
	return passed;
}

static void execute_boosted(const struct trial *trial, struct execution *out)
{
	struct predjit_boost boost = {
		.bpf_fd = load_into_linux(&trial->program),
		.disabled_passes = trial->disabled_passes,
	};
	int error, interpreted;

	if (boost.bpf_fd < 0)
		return refuse(out, pju_fail(EUNVERIFIED, "by Linux"), PJ_NO_INSN);
	interpreted = load_interpreted(&trial->program);
	error = pju_boost(device, &boost);
	if (error)
		refuse(out, error, PJ_NO_INSN);
	for (u32 i = 0; i < trial->input_count && !error; i++)
		if (out->runs[i].wanted)
			run_twins(boost.bpf_fd, interpreted, &trial->inputs[i], &out->runs[i]);
	close(interpreted);
	close(boost.bpf_fd);
}

static void execute(struct tester *tester, const struct trial *trial, struct execution *out)
{
	(trial->boost ? execute_boosted : execute_loaded)(trial, out);
}

static bool wanted(const struct suite *suite, char **names)
{
	if (!*names)
		return !strstr(slow_suites, suite->name);
	while (*names && strcmp(*names, suite->name))
		names++;
	return *names;
}

int main(int argc, char **argv)
{
	struct tester tester = {
		.name = "kernel",
		.always_budgets = true,
		.execute = execute,
		.max_failures = 1,
	};
	struct plan plan = {
		.seed = strtoull(getenv("PREDJIT_SEED") ?: "1", NULL, 0),
		.count = strtoul(getenv("PREDJIT_COUNT") ?: "50", NULL, 0),
		.vectors = getenv("VECTORS") ?: "/vectors",
		.cases = "cases",
		.csmith = getenv("CSMITH"),
		.thorough = getenv("PREDJIT_THOROUGH"),
	};
	static const struct suite xdp = { "xdp-cases", xdp_cases };
	struct predjit_target target;
	bool passed = true;
	u32 count = 0;

	setlinebuf(stdout);
	puts("TAP version 13");
	device = pju_open();
	if (device < 0 || pju_ioctl(device, PREDJIT_IOC_TARGET, &target))
		errx(1, "%s", pju_error());
	map = bpf_map_create(BPF_MAP_TYPE_ARRAY, "differential", sizeof(u32), VALUE_SIZE, 1, NULL);
	tester.lacks_boost = access("/proc/sys/kernel/unprivileged_bpf_disabled", F_OK);
	if (map < 0 && !tester.lacks_boost)
		err(1, "creating a map");
	tester.machine =
		(struct machine){ target.word_bits, target.big_endian, .real_kernel = true };
	for (const struct suite *suite = suites; suite->name; suite++)
		if (wanted(suite, argv + 1))
			passed &= run_suite(suite, &tester, &plan, ++count);
	if (wanted(&xdp, argv + 1))
		passed &= run_suite(&xdp, &tester, &plan, ++count);
	if (baseline.same || baseline.different || baseline.without_interpreter)
		passed &= report_baseline(++count);
	printf("1..%u\n", count);
	return !passed || !count;
}
