// SPDX-License-Identifier: GPL-2.0
/* predjit list: the handlers of this network namespace, and the boosted programs. */
#include <unistd.h>

#include "boost.h"
#include "command.h"

static void print_hooks(const struct predjit_hook *hooks, int count, bool json)
{
	static const char *const actions[] = {
		[PREDJIT_ACTION_COUNT] = "count",
		[PREDJIT_ACTION_DROP] = "drop",
		[PREDJIT_ACTION_KEEP] = "keep",
	};
	static const struct column columns[] = {
		{ "device", 10 }, { "direction", 9 }, { "action", 6 }, { "code_size", 9 },
		{ "packets", 10 }, { "matches", 10 }, { "faults", 6 }, { "program", 0 }, {}
	};
	struct table table = { .columns = columns, .json = json, .then = "," };

	for (const struct predjit_hook *hook = hooks; hook < hooks + count; hook++) {
		cell_text(&table, hook->device);
		cell_text(&table, hook->direction == PREDJIT_EGRESS ? "egress" : "ingress");
		cell_text(&table, hook->action < ARRAY_SIZE(actions) ? actions[hook->action] : "");
		cell_number(&table, hook->code_size);
		cell_number(&table, hook->packets);
		cell_number(&table, hook->matches);
		cell_number(&table, hook->faults);
		cell_text(&table, hook->name);
	}
	table_end(&table);
}

static void print_boosts(const struct predjit_boosted *boosts, int count, bool json)
{
	static const struct column columns[] = {
		{ "id", 5 }, { "name", 15 }, { "type", 13 }, { "before", 11 },
		{ "code_size", 9 }, { "size_before", 0 }, {}
	};
	struct table table = { .columns = columns, .json = json, .then = "}" };

	for (const struct predjit_boosted *boost = boosts; boost < boosts + count; boost++) {
		cells_for_program(&table, boost->id, boost->name, boost->type, boost->was_jited);
		cell_number(&table, boost->code_size);
		if (boost->was_jited)
			cell_number(&table, boost->original_size);
		else
			cell_none(&table);
	}
	table_end(&table);
}

static void print_lists(const void *hooks, int hook_count, const void *boosts, int boost_count,
			bool json)
{
	if (json)
		fputs("{\"handlers\": ", stdout);
	print_hooks(hooks, hook_count, json);
	if (json)
		fputs(" \"boosted\": ", stdout);
	else if (hook_count && boost_count)
		putchar('\n');
	print_boosts(boosts, boost_count, json);
}

int do_list(const struct arguments *args)
{
	int device = pju_open(), hook_count, boost_count;
	void *hooks, *boosts;

	if (device < 0)
		return device;
	hook_count = pju_list(device, PREDJIT_IOC_LIST_HOOKS, sizeof(struct predjit_hook), &hooks);
	boost_count = pju_list(device, PREDJIT_IOC_LIST_BOOSTS, sizeof(struct predjit_boosted),
			       &boosts);
	close(device);
	if (hook_count >= 0 && boost_count >= 0)
		print_lists(hooks, hook_count, boosts, boost_count, args->option[OPT_JSON]);
	free(hooks);
	free(boosts);
	return min(min(hook_count, boost_count), 0);
}
