// SPDX-License-Identifier: GPL-2.0
#include <linux/if_ether.h>
#include <unistd.h>

#include "input.h"
#include "link.h"
#include "output.h"
#include "text_option.h"

static int parse_memory(const char *text, void *result)
{
	struct input *input = result;

	return pju_parse_hex(text, &input->memory, &input->size);
}

static int open_capture(struct input *input)
{
	FILE *file = strcmp(input->path, "-") ? fopen(input->path, "re") : stdin;
	char error[PCAP_ERRBUF_SIZE];

	if (!file)
		return pju_fail(errno, "%s: %m", input->path);
	input->capture = pcap_fopen_offline(file, error);
	if (!input->capture) {
		fclose(file);
		return pju_fail(EINVAL, "%s: %s; --pcap takes uncompressed pcap or pcapng",
				input->path, error);
	}
	return 0;
}

static int open_input(const struct arguments *args, struct input *input)
{
	const char *memory = args->option[OPT_MEM];
	struct text_option option = { "mem", memory ?: "", parse_memory, input };

	input->path = args->option[OPT_PCAP];
	if (input->path && memory)
		return misuse("give one input: --pcap or --mem");
	if (input->path)
		return open_capture(input);
	return parse_option(&option);
}

int next_input(struct input *input)
{
	struct pcap_pkthdr *header;
	int status;

	if (!input->capture) {
		input->bytes = input->memory;
		return !input->number++;
	}
	status = pcap_next_ex(input->capture, &header, &input->bytes);
	if (status == PCAP_ERROR_BREAK)
		return 0;
	input->number++;
	if (status != 1)
		return pju_fail(EINVAL, "%s: packet %llu: %s", input->path, input->number,
				pcap_geterr(input->capture));
	input->size = header->caplen;
	input->wire_size = header->len;
	return 1;
}

/* What a driver would have noted in the sk_buff. */
static void describe_packet(const struct input *input, struct predjit_packet *packet)
{
	if (input->link_type == DLT_EN10MB && input->size >= ETH_HLEN) {
		packet->network_offset = ETH_HLEN;
		packet->protocol = pju_read_integer(input->bytes + 2 * ETH_ALEN, 2, true);
		if (packet->protocol < ETH_P_802_3_MIN)
			packet->protocol = ETH_P_802_2;
	} else if (input->link_type == DLT_RAW && input->size) {
		packet->protocol = *input->bytes >> 4 == 6 ? ETH_P_IPV6 : ETH_P_IP;
	}
}

static void report_fault(const struct job *job, const struct predjit_run *run)
{
	static const char *const reasons[] = {
		[PREDJIT_FAULT_BOUNDS] = "an access is out of bounds",
		[PREDJIT_FAULT_ALIGNMENT] = "an atomic operation is misaligned",
		[PREDJIT_FAULT_BUDGET] = "a loop ran too long",
		[PREDJIT_FAULT_TRAP] = "it reached a trap",
	};

	pju_set_error("%s", run->fault < ARRAY_SIZE(reasons) ? reasons[run->fault] : "unknown");
	if (run->fault_insn != PREDJIT_NO_INSN)
		pju_set_error("instruction %u: %s",
			      pju_origin(&job->source.program, run->fault_insn), pju_error());
	point_at(&job->source.program, run->fault_insn);
	if (run->fault == PREDJIT_FAULT_BUDGET)
		pju_set_error("out of budget: %s; it had %u, and --budget gives up to %u",
			      pju_error(), run->budget, PREDJIT_MAX_BUDGET);
	else
		pju_set_error("a guard failed: %s", pju_error());
	if (job->input.capture)
		complain("packet %llu: %s", job->input.number, pju_error());
	else
		complain("%s", pju_error());
}

/* What a device gives a packet of @size bytes. */
static u32 packet_budget(size_t size)
{
	return min_t(u64, PREDJIT_BUDGET_BASE + (u64)PREDJIT_BUDGET_PER_BYTE * size,
		     PREDJIT_MAX_BUDGET);
}

int run_input(const struct job *job, struct predjit_run *run)
{
	static u8 copy[PREDJIT_MAX_BUFFER];
	const struct input *input = &job->input;
	int err;

	if (input->size > sizeof(copy))
		return pju_fail(E2BIG, "the input has %zu bytes; the limit is %zu", input->size,
				sizeof(copy));
	run->buffer = pju_pointer(memcpy(copy, input->bytes, input->size));
	run->size = input->size;
	run->budget = job->source.budget ?: packet_budget(input->size);
	run->misalignment = input->capture ? PJ_IP_ALIGN : 0;
	if (job->source.program.door == PJ_DOOR_CLASSIC)
		describe_packet(input, &run->packet);

	err = pju_ioctl(job->device, PREDJIT_IOC_RUN, run);
	if (err)
		return pju_fail(-err, "cannot run the program: %s", pju_error());
	if (run->fault)
		report_fault(job, run);
	return run->fault ? FAILED : DONE;
}

int with_job(const struct arguments *args,
	     int (*work)(const struct arguments *args, struct job *job))
{
	struct setting setting = { .big_endian = NATIVE_BIG_ENDIAN };
	struct job job = {};
	int err = open_input(args, &job.input);

	if (err)
		return err;
	setting.capture = job.input.capture;
	setting.budget = setting.capture ? 0 : PREDJIT_MAX_BUDGET;
	err = setting.capture ? use_capture_link(args, &setting) : use_named_link(args, &setting);
	job.input.link_type = setting.link_type;
	err = err ?: read_source(args, &setting, &job.source);
	if (err)
		goto close_input;
	job.device = pju_open();
	if (job.device < 0) {
		err = job.device;
		goto free_program;
	}
	job.program = load_source(job.device, &job.source);
	if (job.program < 0) {
		err = job.program;
		goto close_device;
	}

	err = work(args, &job);

	close(job.program);
close_device:
	close(job.device);
free_program:
	pju_program_free(&job.source.program);
close_input:
	if (job.input.capture)
		pcap_close(job.input.capture);
	free(job.input.memory);
	return err;
}
