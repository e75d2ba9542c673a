// SPDX-License-Identifier: GPL-2.0
/* predjit boost and unboost. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <signal.h>
#include <unistd.h>

#include "boost.h"
#include "command.h"
#include "offline.h"

struct booster {
	int device;
	u64 disabled_passes;
	bool verbose;
	struct table table;
};

void cells_for_program(struct table *table, u32 id, const char *name, u32 type, bool was_jited)
{
	cell_number(table, id);
	cell_text(table, name);
	cell_text(table, libbpf_bpf_prog_type_str(type) ?: "unknown");
	cell_text(table, was_jited ? "jit" : "interpreter");
}

static int no_programs(int error)
{
	return pju_fail(error, "cannot read BPF programs: %s; is CONFIG_BPF_SYSCALL set?",
			strerror(error));
}

/* Returns the program's descriptor. */
static int open_program(u32 id, struct bpf_prog_info *info)
{
	int fd = bpf_prog_get_fd_by_id(id), err;
	u32 size = sizeof(*info);

	if (fd == -ENOENT)
		return pju_fail(ENOENT, "no BPF program has id %u; 'bpftool prog' lists them", id);
	if (fd < 0)
		return no_programs(-fd);
	err = bpf_obj_get_info_by_fd(fd, info, &size);
	if (!err)
		return fd;
	close(fd);
	return no_programs(-err);
}

static void print_calls(struct table *programs, const struct predjit_call *calls, int count)
{
	static const char *const outcomes[] = {
		[PREDJIT_CALL_KEPT] = "kept",
		[PREDJIT_CALL_EXPANDED] = "expanded",
		[PREDJIT_CALL_DIRECT] = "direct",
		[PREDJIT_CALL_REMOVED] = "removed",
	};
	static const struct column columns[] = {
		{ "insn", 5 }, { "helper", 23 }, { "outcome", 8 }, { "reason", 0 }, {}
	};
	struct table table = cell_table(programs, columns);

	for (const struct predjit_call *call = calls; call < calls + count; call++) {
		cell_number(&table, call->insn);
		cell_text(&table, *call->name ? call->name : "unknown");
		cell_text(&table, call->outcome < ARRAY_SIZE(outcomes) ? outcomes[call->outcome] : "");
		cell_text(&table, call->reason);
	}
	table_end(&table);
}

/* Returns FAILED for a refusal. With @quiet_refusal that gets no row, but only its reason. */
static int boost_one(struct booster *booster, u32 id, bool quiet_refusal)
{
	struct predjit_boost boost = { .disabled_passes = booster->disabled_passes };
	struct bpf_prog_info info = {};
	struct predjit_call *calls = NULL;
	int err, call_count = 0;
	bool refused;

	boost.bpf_fd = open_program(id, &info);
	if (boost.bpf_fd < 0)
		return boost.bpf_fd;
	err = pju_boost(booster->device, &boost);
	refused = err && err != -EEXIST;
	if (booster->verbose && !refused)
		call_count = pju_list_calls(booster->device, id, &calls);
	close(boost.bpf_fd);
	if (call_count < 0)
		return pju_fail(-call_count, "cannot list the calls of program %u: %s", id,
				pju_error());
	if (refused && quiet_refusal)
		return FAILED;

	cells_for_program(&booster->table, id, info.name, info.type, info.jited_prog_len);
	cell_text(&booster->table, refused ? "refused" : "boosted");
	cell_text(&booster->table, refused ? pju_error() : err ? "was so already" : "");
	if (booster->verbose)
		print_calls(&booster->table, calls, call_count);
	free(calls);
	return refused ? FAILED : DONE;
}

static int boost_named(struct booster *booster, u32 id)
{
	int err = boost_one(booster, id, true);

	if (err == FAILED)
		return pju_fail(EINVAL, "program %u is refused and runs as before: %s", id,
				pju_error());
	if (!err)
		table_end(&booster->table);
	return err;
}

/* The kernel hands out ids in rising order, so those after *@last are the new ones. */
static int boost_newer(struct booster *booster, u32 *last)
{
	int err;

	while (!(err = bpf_prog_get_next_id(*last, last))) {
		err = boost_one(booster, *last, false);
		if (err < 0 && err != -ENOENT)
			return err;
	}
	return err == -ENOENT ? 0 : no_programs(-err);
}

static int boost_all(struct booster *booster, bool watch)
{
	const struct timespec interval = { .tv_sec = 1 };
	sigset_t stop;
	u32 last = 0;
	int err;

	sigemptyset(&stop);
	sigaddset(&stop, SIGINT);
	sigaddset(&stop, SIGTERM);
	if (watch)
		sigprocmask(SIG_BLOCK, &stop, NULL);

	/* Nothing announces a new program, so watching is polling. */
	do {
		err = boost_newer(booster, &last);
		fflush(stdout);
	} while (!err && watch && sigtimedwait(&stop, NULL, &interval) < 0);
	if (!err || booster->table.rows)
		table_end(&booster->table);
	return err;
}

/* Leaves *@id 0 for all programs. */
static int choose_programs(const struct arguments *args, u32 *id)
{
	bool all = args->option[OPT_ALL] || args->option[OPT_WATCH];

	if (all == !!args->subject)
		return misuse("give either a program's id or --all");
	return all ? DONE : parse_number(args->subject, "ID", S32_MAX, id);
}

int do_boost(const struct arguments *args)
{
	bool verbose = args->option[OPT_VERBOSE], json = args->option[OPT_JSON];
	const struct column columns[] = {
		{ "id", 5 }, { "name", 15 }, { "type", 13 }, { "before", 11 },
		{ "outcome", 7 }, { "reason", 0 }, { verbose && json ? "calls" : NULL }, {}
	};
	struct booster booster = { .verbose = verbose, .table = { columns, json } };
	u32 id = 0;
	int err = choose_programs(args, &id) ?:
		  parse_passes(args->option[OPT_DISABLE], true, &booster.disabled_passes);

	if (err)
		return err;
	booster.device = pju_open();
	if (booster.device < 0)
		return booster.device;
	err = id ? boost_named(&booster, id) : boost_all(&booster, args->option[OPT_WATCH]);
	close(booster.device);
	return err;
}

int do_unboost(const struct arguments *args)
{
	struct predjit_unboost unboost = {};
	int device, err = choose_programs(args, &unboost.id);

	if (err)
		return err;
	device = pju_open();
	if (device < 0)
		return device;
	unboost.flags = unboost.id ? 0 : PREDJIT_UNBOOST_ALL;
	err = pju_ioctl(device, PREDJIT_IOC_UNBOOST, &unboost);
	close(device);
	if (err == -ENOENT)
		return pju_fail(ENOENT, "program %u is not boosted; see 'predjit list'",
				unboost.id);
	return err ? pju_fail(-err, "cannot unboost: %s", pju_error()) : 0;
}
