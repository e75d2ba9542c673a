// SPDX-License-Identifier: GPL-2.0
/* predjit boost and unboost. */
#include <unistd.h>

#include "boost.h"
#include "command.h"
#include "offline.h"

void try_boost(const struct booster *booster, u32 id, struct predjit_refusal *attempt)
{
	struct bpf_prog_info info = {};
	struct predjit_boost boost = {
		.bpf_fd = open_program(id, &info),
		.disabled_passes = booster->disabled_passes,
		.boost_flags = booster->watching ? PREDJIT_BOOST_UNATTENDED : 0,
	};
	int err = boost.bpf_fd;

	if (err >= 0) {
		err = pju_boost(booster->device, &boost);
		close(boost.bpf_fd);
	}
	*attempt = (struct predjit_refusal) { id, info.type, !!info.jited_prog_len, -err };
	memcpy(attempt->name, info.name, sizeof(attempt->name));
	snprintf(attempt->reason, sizeof(attempt->reason), "%s", err ? pju_error() : "");
}

int queue_attempt(struct booster *booster, const struct predjit_refusal *attempt)
{
	struct refusals *attempts = &booster->attempts;
	struct predjit_refusal *entries;

	entries = reallocarray(attempts->entries, attempts->count + 1, sizeof(*entries));
	if (!entries)
		return pju_no_memory();
	attempts->entries = entries;
	entries[attempts->count++] = *attempt;
	return 0;
}

static int print_calls(struct booster *booster, u32 id)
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
	struct table table = cell_table(&booster->table, columns);
	struct predjit_call *calls;
	int count = pju_list_calls(booster->device, id, &calls);

	for (int i = 0; i < count; i++) {
		const struct predjit_call *call = &calls[i];

		cell_number(&table, call->insn);
		cell_text(&table, *call->name ? call->name : "unknown");
		cell_text(&table, call->outcome < ARRAY_SIZE(outcomes) ? outcomes[call->outcome] : "");
		cell_text(&table, call->reason);
	}
	table_end(&table);
	free(calls);
	/* A program that is not boosted has none. */
	if (count >= 0 || count == -ENOENT)
		return 0;
	return pju_fail(-count, "cannot list the calls of program %u: %s", id, pju_error());
}

/* In a log each line stands alone, far from any heading. */
static void log_attempt(const struct predjit_refusal *attempt, const char *outcome,
			const char *reason)
{
	printf("program %u (", attempt->id);
	print_text(stdout, *attempt->name ? attempt->name : "no name");
	printf(", %s): %s%s", type_name(attempt->type), outcome, *reason ? ": " : "");
	print_text(stdout, reason);
	puts(is_temporary(attempt->error) ? "; will try again" : "");
}

static int print_attempt(struct booster *booster, const struct predjit_refusal *attempt,
			 const struct predjit_boosted *boost)
{
	const char *outcome = "boosted", *reason = attempt->error ? "was so already" : "";

	if (attempt->error == ECANCELED) {
		outcome = "skipped";
		reason = "it was unboosted; 'predjit boost' takes it again";
	} else if (attempt->error && attempt->error != EEXIST) {
		outcome = "refused";
		reason = attempt->reason;
	} else if (boost && boost->bypass) {
		outcome = "bypassed";
		reason = bypass_reason(boost);
	}

	if (booster->watching && !booster->table.json) {
		log_attempt(attempt, outcome, reason);
	} else {
		cells_for_program(&booster->table, attempt->id, attempt->name, attempt->type,
				  attempt->was_jited);
		cell_text(&booster->table, outcome);
		cell_text(&booster->table, reason);
	}
	return booster->verbose ? print_calls(booster, attempt->id) : 0;
}

int print_attempts(struct booster *booster)
{
	struct refusals *attempts = &booster->attempts;
	struct boosts boosts = {};
	int err = attempts->count ? read_boosts(booster->device, &boosts) : 0;

	if (err)
		return err;
	for (int i = 0; i < attempts->count; i++) {
		const struct predjit_refusal *attempt = &attempts->entries[i];

		err = print_attempt(booster, attempt, find_boost(&boosts, attempt->id)) ?: err;
	}
	attempts->count = 0;
	free(boosts.entries);
	fflush(stdout);
	return err;
}

/* A refusal is a failure here, and goes to stderr. */
static int boost_chosen(struct booster *booster, const struct id_set *chosen)
{
	struct predjit_refusal attempt;
	int err = 0, outcome = DONE;

	for (u32 i = 0; !err && i < chosen->count; i++) {
		try_boost(booster, chosen->ids[i], &attempt);
		if (!attempt.error || attempt.error == EEXIST) {
			err = queue_attempt(booster, &attempt);
		} else if (attempt.error != ENOENT) {
			complain("program %u is refused and runs as before: %s", attempt.id,
				 attempt.reason);
			outcome = FAILED;
		}
	}
	if (!err && !outcome && !booster->attempts.count)
		return pju_fail(ENOENT, "that program is gone, or is one of predjit's own");
	return err ?: print_attempts(booster) ?: outcome;
}

static int boost_named(struct booster *booster, const struct arguments *args)
{
	struct id_set chosen = {};
	int err = 0;

	for (u32 i = 0; !err && i < args->program_count; i++)
		err = find_programs(args->programs[i], &chosen);
	if (!err)
		err = boost_chosen(booster, &chosen);
	free(chosen.ids);
	return err;
}

static int boost_all(struct booster *booster)
{
	struct id_set loaded = {};
	struct predjit_refusal attempt;
	u32 id = 0;
	int err;

	/* The ids come first, or programs that come and go could keep this busy for ever. */
	while ((err = next_program(&id)) > 0 && !(err = add_id(&loaded, id)))
		;
	for (u32 i = 0; !err && i < loaded.count; i++) {
		try_boost(booster, loaded.ids[i], &attempt);
		if (attempt.error != ENOENT)
			err = queue_attempt(booster, &attempt);
	}
	free(loaded.ids);
	if (!err && !booster->attempts.count)
		complain("no BPF programs are loaded, so there is nothing to boost");
	return err ?: print_attempts(booster);
}

static int check_choice(const struct arguments *args)
{
	bool all = args->option[OPT_ALL], named = args->program_count;
	struct subject subject;

	if (all ? named : !named && !args->option[OPT_WATCH])
		return misuse("give either --all, or programs by id, name or pinned path");
	for (u32 i = 0; i < args->program_count; i++)
		if (parse_subject(args->programs[i], &subject))
			return MISUSED;
	return DONE;
}

int do_boost(const struct arguments *args)
{
	bool verbose = args->option[OPT_VERBOSE], json = args->option[OPT_JSON];
	const struct column columns[] = { OUTCOME_COLUMNS, { verbose && json ? "calls" : NULL }, {} };
	struct booster booster = {
		.verbose = verbose,
		.watching = args->option[OPT_WATCH],
		.table = { columns, json },
	};
	int err = check_choice(args) ?:
		  parse_passes(args->option[OPT_DISABLE], true, &booster.disabled_passes);

	if (err)
		return err;
	booster.device = pju_open();
	if (booster.device < 0)
		return booster.device;
	if (booster.watching)
		err = watch(&booster, args->programs, args->program_count);
	else
		err = args->program_count ? boost_named(&booster, args) : boost_all(&booster);
	if (!err || booster.table.rows)
		table_end(&booster.table);
	free(booster.attempts.entries);
	close(booster.device);
	return err;
}

/* An @id of 0 stands for all. */
static int restore(int device, u32 id)
{
	struct predjit_unboost request = { id, id ? 0 : PREDJIT_UNBOOST_ALL };
	int err = pju_ioctl(device, PREDJIT_IOC_UNBOOST, &request);

	/* It may have gone since it was found. */
	return err && err != -ENOENT ? pju_fail(-err, "cannot unboost: %s", pju_error()) : 0;
}

int do_unboost(const struct arguments *args)
{
	struct id_set chosen = {};
	int device, err = check_choice(args);

	if (err)
		return err;
	device = pju_open();
	if (device < 0)
		return device;
	if (args->option[OPT_ALL])
		err = restore(device, 0);
	for (u32 i = 0; !err && i < args->program_count; i++)
		err = find_boosted(device, args->programs[i], &chosen);
	for (u32 i = 0; !err && i < chosen.count; i++)
		err = restore(device, chosen.ids[i]);
	free(chosen.ids);
	close(device);
	return err;
}
