// SPDX-License-Identifier: GPL-2.0
/* predjit list: the handlers of this network namespace, and what became of each boost. */
#include <unistd.h>

#include "boost_state.h"
#include "command.h"
#include "globals.h"
#include "sysctl.h"

/* One long expression should not push every row's last cell off the screen. */
#define MAX_NAME_WIDTH 40

static int longest_name(const struct predjit_hook *hooks, int count)
{
	int longest = strlen("name");

	for (int i = 0; i < count; i++)
		longest = max_t(int, longest, strlen(hooks[i].handler_name));
	return min(longest, MAX_NAME_WIDTH);
}

static int print_hooks(int device, const struct predjit_hook *hooks, int count, bool json)
{
	static const char *const actions[] = {
		[PREDJIT_ACTION_COUNT] = "count",
		[PREDJIT_ACTION_DROP] = "drop",
		[PREDJIT_ACTION_KEEP] = "keep",
	};
	const struct column columns[] = {
		{ "device", 10 }, { "direction", 9 }, { "action", 6 }, { "code_size", 9 },
		{ "packets", 10 }, { "matches", 10 }, { "faults", 6 }, { "failed_guards", 13 },
		{ "unjudged", 8 }, { "budget", 8 }, { "order", 5 },
		{ "name", longest_name(hooks, count) }, { "program", 0 },
		{ json ? "globals" : NULL }, {}
	};
	struct table table = { .columns = columns, .json = json, .then = "," };
	u32 order = 0;
	int err = 0;

	for (const struct predjit_hook *hook = hooks; hook < hooks + count; hook++) {
		if (order && (hook->ifindex != hook[-1].ifindex ||
			      hook->direction != hook[-1].direction))
			order = 0;
		cell_text(&table, hook->device);
		cell_text(&table, hook->direction == PREDJIT_EGRESS ? "egress" : "ingress");
		cell_text(&table, hook->action < ARRAY_SIZE(actions) ? actions[hook->action] : "");
		cell_number(&table, hook->code_size);
		cell_number(&table, hook->packets);
		cell_number(&table, hook->matches);
		cell_number(&table, hook->faults);
		cell_number(&table, hook->failed_guards);
		cell_number(&table, hook->unjudged);
		if (hook->budget)
			cell_number(&table, hook->budget);
		else
			cell_none(&table);
		cell_number(&table, ++order);
		cell_text(&table, hook->handler_name);
		cell_text(&table, json || strcmp(hook->name, hook->handler_name) ? hook->name : "");
		err = cell_globals(&table, device, hook) ?: err;
	}
	table_end(&table);
	return err;
}

static void cell_for_runs(struct table *table, const struct predjit_runs *runs)
{
	if (runs->count)
		cell_decimal(table, (double)runs->ns / runs->count);
	else
		cell_none(table);
}

/* A descriptor from BPF_ENABLE_STATS turns them on without the sysctl. */
static bool has_statistics(const struct boosts *boosts)
{
	for (int i = 0; i < boosts->count; i++)
		if (boosts->entries[i].since.count)
			return true;
	return read_sysctl("/proc/sys/kernel/bpf_stats_enabled");
}

/* In text, a blank line parts a table from those above it. */
static void start_row(const struct table *table, bool *after_rows)
{
	if (!table->json && !table->rows && *after_rows)
		putchar('\n');
	*after_rows = true;
}

static void print_boosts(const struct boosts *boosts, bool json, bool *after_rows)
{
	bool timed = json || has_statistics(boosts);
	const struct column columns[] = {
		PROGRAM_COLUMNS, { "code_size", 9 }, { "size_before", 11 },
		{ timed ? "ns_before" : NULL, 9 }, { "ns_since" },
		{ json ? "runs_before" : NULL }, { "runs_since" }, {}
	};
	struct table table = { .columns = columns, .json = json, .then = "," };

	for (int i = 0; i < boosts->count; i++) {
		const struct predjit_boosted *boost = &boosts->entries[i];

		if (boost->bypass)
			continue;
		start_row(&table, after_rows);
		cells_for_program(&table, boost->id, boost->name, boost->type, boost->was_jited);
		cell_number(&table, boost->code_size);
		if (boost->was_jited)
			cell_number(&table, boost->original_size);
		else
			cell_none(&table);
		if (timed) {
			cell_for_runs(&table, &boost->before);
			cell_for_runs(&table, &boost->since);
		}
		if (json) {
			cell_number(&table, boost->before.count);
			cell_number(&table, boost->since.count);
		}
	}
	table_end(&table);
}

/* Text has one table of the programs that run the kernel's code, and JSON an array for each kind. */
static void print_others(const struct boosts *boosts, const struct refusals *refusals, bool json,
			 bool *after_rows)
{
	static const struct column columns[] = { OUTCOME_COLUMNS, {} };
	struct table table = { .columns = columns, .json = json, .then = "," };

	for (int i = 0; i < boosts->count; i++) {
		const struct predjit_boosted *boost = &boosts->entries[i];

		if (!boost->bypass)
			continue;
		start_row(&table, after_rows);
		cells_for_program(&table, boost->id, boost->name, boost->type, boost->was_jited);
		cell_text(&table, "bypassed");
		cell_text(&table, bypass_reason(boost));
	}
	if (json) {
		table_end(&table);
		fputs(" \"refused\": ", stdout);
		table = (struct table) { .columns = columns, .json = true, .then = "}" };
	}
	for (int i = 0; i < refusals->count; i++) {
		const struct predjit_refusal *refusal = &refusals->entries[i];

		start_row(&table, after_rows);
		cells_for_program(&table, refusal->id, refusal->name, refusal->type,
				  refusal->was_jited);
		cell_text(&table, "refused");
		cell_text(&table, refusal_reason(refusal));
	}
	table_end(&table);
}

static void print_programs(const struct boosts *boosts, const struct refusals *refusals, bool json,
			   bool after_rows)
{
	if (json)
		fputs(" \"boosted\": ", stdout);
	print_boosts(boosts, json, &after_rows);
	if (json)
		fputs(" \"bypassed\": ", stdout);
	print_others(boosts, refusals, json, &after_rows);
}

int do_list(const struct arguments *args)
{
	bool json = args->option[OPT_JSON];
	struct refusals refusals = {};
	struct boosts boosts = {};
	int device = pju_open(), hook_count, err;
	void *hooks;

	if (device < 0)
		return device;
	hook_count = pju_list(device, PREDJIT_IOC_LIST_HOOKS, sizeof(struct predjit_hook), &hooks);
	err = min(hook_count, 0) ?: read_boosts(device, &boosts) ?: read_refusals(device, &refusals);
	/* After an upgrade, the older module stays until it is reloaded. It keeps no refusals. */
	if (err == -ENOTTY)
		err = 0;
	if (!err) {
		if (json)
			fputs("{\"handlers\": ", stdout);
		err = print_hooks(device, hooks, hook_count, json);
		print_programs(&boosts, &refusals, json, hook_count);
	}
	close(device);
	free(hooks);
	free(boosts.entries);
	free(refusals.entries);
	return err;
}
