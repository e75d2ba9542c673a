// SPDX-License-Identifier: GPL-2.0
/*
 * Runs on the board, and takes one measurement:
 *
 *   runner raw|unaligned|classic|raw-call|classic-call|kernel-classic PROGRAM PCAP [PASS-MASK]
 *   runner raw-ioctl|classic-ioctl PROGRAM PCAP
 *   runner loaded|boost OBJECT PCAP [PASS-MASK]
 *   runner native NUMBER PCAP
 *   runner send nothing|drop|TC-OBJECT PCAP
 *   runner forward nothing|TC-OBJECT PCAP
 *   runner compile TIMES OBJECT...
 *
 * It prints lines for bench.py, which knows what each span counted:
 *
 *   sample FIRST-SPAN DIGEST RESULT...   a packet; each result took two spans, as in probe.h
 *   note NAME NUMBER                     such as the code's size
 *   status WORD REASON                   why there is nothing to measure
 *   text LINE                            of the calls and the boosted code, if LIST_CODE is set
 *
 * If DIGEST_MAPS is set, a note sums up what an object's maps hold in the end.
 */
#include <err.h>
#include <fcntl.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

/* libpcap's filters are not needed here, and their types have the same names as libbpf's. */
#define PCAP_DONT_INCLUDE_PCAP_BPF_H
#define bpf_u_int32 __u32
#define bpf_int32 __s32
#include <pcap/pcap.h>

#include "device.h"
#include "objects.h"
#include "probe/probe.h"

#define KERNEL_ENOTSUPP 524
#define LIST_COMMAND "predjit boost %u --verbose >listing && " \
	"predjit dump --boosted %u --bytecode >>listing && sed 's/^/text /' listing"

static int probe;

static _Noreturn void give_up(const char *status, const char *reason)
{
	printf("status %s %s\n", status, reason);
	exit(0);
}

static const char *kernel_error(void)
{
	return errno == KERNEL_ENOTSUPP ? "the kernel's JIT does not support it" : strerror(errno);
}

static int checked(int result)
{
	if (result < 0)
		errx(1, "%s", pju_error());
	return result;
}

static void read_program(const char *source, bool classic, struct pju_program *program)
{
	char *text = NULL;
	size_t size = 0;
	FILE *file;

	if (!classic) {
		if (pju_read_object(source, NULL, program))
			give_up("refused", pju_error());
		return;
	}
	file = fopen(source, "r");
	if (!file || getdelim(&text, &size, '\0', file) < 0)
		err(1, "%s", source);
	checked(pju_parse_classic(text, program));
	free(text);
	fclose(file);
}

static void load_subject(struct probe_load *load)
{
	if (ioctl(probe, PROBE_IOC_LOAD, load))
		give_up("refused", load->log[0] ? load->log : kernel_error());
}

static void run_in_probe(struct probe_run *run)
{
	while (ioctl(probe, PROBE_IOC_RUN, run)) {
		if (errno != EAGAIN)
			err(1, "probe");
		usleep(10000);
	}
}

static void measure_packets(const char *path, void (*measure)(struct probe_run *run))
{
	char error[PCAP_ERRBUF_SIZE];
	pcap_t *capture = pcap_open_offline(path, error);
	struct pcap_pkthdr *header;
	const u8 *bytes;
	int status;

	if (!capture)
		errx(1, "%s", error);
	while ((status = pcap_next_ex(capture, &header, &bytes)) == 1) {
		struct probe_run run = { .packet = bytes, .size = header->caplen };

		measure(&run);
		printf("sample %u %u", run.first_span, run.digest);
		for (int round = 0; round < PROBE_ROUNDS; round++)
			printf(" %u", run.results[round]);
		putchar('\n');
	}
	if (status == PCAP_ERROR)
		errx(1, "%s: %s", path, pcap_geterr(capture));
	pcap_close(capture);
}

static u64 pass_mask(char **args)
{
	return args[2] ? strtoull(args[2], NULL, 0) : 0;
}

static void measure_compiled(enum probe_subject subject, char **args)
{
	struct probe_load load = { .subject = subject, .disabled_passes = pass_mask(args) };
	bool raw = subject == PROBE_RAW || subject == PROBE_RAW_UNALIGNED ||
		   subject == PROBE_RAW_CALL;
	struct pju_program program;

	read_program(args[0], !raw, &program);
	load.insns = program.insns;
	load.count = program.count;
	load.constants = program.constants;
	load.constants_size = program.constants_size;
	load.globals = program.globals;
	load.globals_size = program.globals_size;
	load.pointers = program.pointers;
	load.pointer_count = program.pointer_count;
	load.flags = PREDJIT_COMPILE_RESULT_BITS(program.result_bits);
	load_subject(&load);
	printf("note size %u\n", load.code_size);
	measure_packets(args[1], run_in_probe);
}

static void measure_native(enum probe_subject subject, char **args)
{
	load_subject(&(struct probe_load) { .subject = subject, .number = atoi(args[0]) });
	measure_packets(args[1], run_in_probe);
}

static struct bpf_object *load_or_give_up(const char *path)
{
	struct bpf_object *object = load_object(path);

	if (!object)
		give_up("unloadable", kernel_error());
	return object;
}

static void give_to_probe(const struct bpf_program *program)
{
	struct probe_load load = { .subject = PROBE_TC, .number = bpf_program__fd(program) };

	if (bpf_program__type(program) == BPF_PROG_TYPE_XDP)
		load.subject = PROBE_XDP;
	else if (bpf_program__type(program) == BPF_PROG_TYPE_SOCKET_FILTER)
		load.subject = PROBE_SOCKET;
	load_subject(&load);
}

static void measure_object(const struct bpf_object *object, const char *packets)
{
	measure_packets(packets, run_in_probe);
	if (getenv("DIGEST_MAPS"))
		printf("note maps %u\n", digest_maps(object));
}

static struct bpf_prog_info info_of(const struct bpf_program *program)
{
	struct bpf_prog_info info = {};
	u32 size = sizeof(info);

	if (bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
		err(1, "%s", bpf_program__name(program));
	return info;
}

static void measure_loaded(enum probe_subject unused, char **args)
{
	struct bpf_object *object = load_or_give_up(args[0]);
	struct bpf_program *program;
	u32 size = 0;

	give_to_probe(entry_of(object));
	bpf_object__for_each_program(program, object) {
		if (is_measured(program))
			size += info_of(program).jited_prog_len;
	}
	printf("note size %u\n", size);
	measure_object(object, args[1]);
}

static void list_boosted(int device, u32 id)
{
	struct predjit_symbol *symbols;
	int count = checked(pju_list(device, PREDJIT_IOC_LIST_SYMBOLS, sizeof(*symbols),
				     (void **)&symbols));
	char command[200];

	for (int i = 0; i < count; i++) {
		if (symbols[i].id == id && !strstr(symbols[i].name, ".stub"))
			printf("note start %u\n", (u32)symbols[i].address);
	}
	free(symbols);
	sprintf(command, LIST_COMMAND, id, id);
	fflush(stdout);
	if (system(command))
		errx(1, "%s failed", command);
}

/* The interpreter runs no callbacks, so such an object loads only with the JIT on. */
static struct bpf_object *load_for_boost(const char *path)
{
	struct bpf_object *object = load_object(path);

	if (!object && system("echo 1 >/proc/sys/net/core/bpf_jit_enable"))
		errx(1, "the kernel's JIT cannot be switched on");
	return object ?: load_or_give_up(path);
}

static void measure_boosted(enum probe_subject unused, char **args)
{
	struct bpf_object *object = load_for_boost(args[0]);
	struct predjit_unboost unboost = { .flags = PREDJIT_UNBOOST_ALL };
	int device = checked(pju_open());
	struct bpf_program *program;
	u32 size = 0;

	give_to_probe(entry_of(object));
	bpf_object__for_each_program(program, object) {
		struct predjit_boost boost = {
			.bpf_fd = bpf_program__fd(program),
			.disabled_passes = pass_mask(args),
		};

		if (is_measured(program) && pju_boost(device, &boost))
			give_up("refused", pju_error());
		size += boost.code_size;
	}
	printf("note size %u\n", size);
	measure_object(object, args[1]);
	if (getenv("LIST_CODE"))
		list_boosted(device, info_of(entry_of(object)).id);
	checked(pju_ioctl(device, PREDJIT_IOC_UNBOOST, &unboost));
}

static void measure_send(enum probe_subject subject, char **args)
{
	LIBBPF_OPTS(bpf_tc_hook, hook, .ifindex = if_nametoindex(PROBE_RECEIVER),
		    .attach_point = BPF_TC_INGRESS);
	LIBBPF_OPTS(bpf_tc_opts, filter);

	if (!strcmp(args[0], "drop")) {
		subject = PROBE_SEND_TO_DROP;
	} else if (strcmp(args[0], "nothing")) {
		filter.prog_fd = bpf_program__fd(entry_of(load_or_give_up(args[0])));
		if (bpf_tc_hook_create(&hook) || bpf_tc_attach(&hook, &filter))
			err(1, "tc");
	}
	load_subject(&(struct probe_load) { .subject = subject });
	measure_packets(args[1], run_in_probe);
}

/* Takes an empty span, then one around the ioctl. Returns the number of the first. */
static u32 span_ioctl(int device, unsigned long request, void *argument)
{
	u32 first = ioctl(probe, PROBE_IOC_BEGIN);
	int result;

	ioctl(probe, PROBE_IOC_END);
	ioctl(probe, PROBE_IOC_BEGIN);
	result = ioctl(device, request, argument);
	ioctl(probe, PROBE_IOC_END);
	if (result < 0)
		give_up("refused", strerror(errno));
	return first;
}

static int ioctl_device, ioctl_program;

static void run_by_ioctl(struct probe_run *run)
{
	for (int round = 0; round < PROBE_ROUNDS; round++) {
		struct predjit_run request = {
			.prog_fd = ioctl_program,
			.buffer = pju_pointer(run->packet),
			.size = run->size,
			.misalignment = PJ_IP_ALIGN,
		};
		u32 span = span_ioctl(ioctl_device, PREDJIT_IOC_RUN, &request);

		if (!round)
			run->first_span = span;
		run->results[round] = request.result;
	}
}

static void measure_ioctl(enum probe_subject subject, char **args)
{
	struct predjit_load load = {};
	struct pju_program program;

	read_program(args[0], subject == PROBE_CLASSIC, &program);
	ioctl_device = checked(pju_open());
	ioctl_program = checked(pju_load(ioctl_device, &program, &load));
	measure_packets(args[1], run_by_ioctl);
}

static void append(struct pju_program *whole, u8 code, u8 dst, u8 src, s16 off, s32 imm)
{
	whole->insns[whole->count++] = (struct bpf_insn) {
		.code = code, .dst_reg = dst, .src_reg = src, .off = off, .imm = imm,
	};
}

/* Where a chain of programs keeps its arguments and its sum, below any part's own stack. */
enum { DATA = -512, SIZE = -504, SUM = -496, CHAINING_INSNS = 6 };

/* Appends @part, a single function, so that its result is added to the sum. */
static void chain(struct pju_program *whole, const struct pju_program *part)
{
	if (whole->count + part->count + 2 * CHAINING_INSNS > PREDJIT_MAX_INSNS)
		errx(1, "too many instructions");
	append(whole, BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_10, DATA, 0);
	append(whole, BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_2, BPF_REG_10, SIZE, 0);
	for (u32 i = 0; i < part->count; i++) {
		if (part->insns[i].code == (BPF_JMP | BPF_EXIT))
			append(whole, BPF_JMP | BPF_JA, 0, 0, part->count - i - 1, 0);
		else
			whole->insns[whole->count++] = part->insns[i];
	}
	append(whole, BPF_LDX | BPF_MEM | BPF_W, BPF_REG_1, BPF_REG_10, SUM, 0);
	append(whole, BPF_ALU | BPF_ADD | BPF_X, BPF_REG_0, BPF_REG_1, 0, 0);
	append(whole, BPF_STX | BPF_MEM | BPF_W, BPF_REG_10, BPF_REG_0, SUM, 0);
}

static void measure_compile(enum probe_subject subject, char **args)
{
	struct pju_program whole = { .insns = calloc(PREDJIT_MAX_INSNS, sizeof(*whole.insns)) };
	struct pju_program part;
	struct probe_load load = { .subject = subject, .insns = whole.insns };

	if (!whole.insns)
		err(1, "calloc");
	append(&whole, BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_1, DATA, 0);
	append(&whole, BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_2, SIZE, 0);
	append(&whole, BPF_ST | BPF_MEM | BPF_W, BPF_REG_10, 0, SUM, 0);
	for (int times = atoi(args[0]); times > 0; times--) {
		for (char **path = args + 1; *path; path++) {
			read_program(*path, false, &part);
			chain(&whole, &part);
			pju_program_free(&part);
		}
	}
	append(&whole, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);

	load.count = whole.count;
	printf("sample %u 0 0\n", span_ioctl(probe, PROBE_IOC_LOAD, &load));
	printf("note insns %u\nnote memory %u\n", whole.count, load.compile_memory);
}

static const struct {
	const char *name;
	void (*measure)(enum probe_subject subject, char **args);
	enum probe_subject subject;
} modes[] = {
	{ "raw", measure_compiled, PROBE_RAW },
	{ "unaligned", measure_compiled, PROBE_RAW_UNALIGNED },
	{ "classic", measure_compiled, PROBE_CLASSIC },
	{ "raw-call", measure_compiled, PROBE_RAW_CALL },
	{ "classic-call", measure_compiled, PROBE_CLASSIC_CALL },
	{ "kernel-classic", measure_compiled, PROBE_KERNEL_CLASSIC },
	{ "raw-ioctl", measure_ioctl, PROBE_RAW },
	{ "classic-ioctl", measure_ioctl, PROBE_CLASSIC },
	{ "loaded", measure_loaded },
	{ "boost", measure_boosted },
	{ "native", measure_native, PROBE_NATIVE },
	{ "send", measure_send, PROBE_SEND },
	{ "forward", measure_send, PROBE_FORWARD },
	{ "compile", measure_compile, PROBE_RAW },
};

int main(int argc, char **argv)
{
	probe = open("/dev/" PROBE_NAME, O_RDWR);
	if (probe < 0)
		err(1, PROBE_NAME);
	for (size_t i = 0; argc >= 4 && i < ARRAY_SIZE(modes); i++) {
		if (!strcmp(argv[1], modes[i].name)) {
			modes[i].measure(modes[i].subject, argv + 2);
			return 0;
		}
	}
	errx(2, "bench.py runs this program; see runner.c");
}
