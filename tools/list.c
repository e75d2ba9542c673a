// SPDX-License-Identifier: GPL-2.0
/* predjit list: the handlers of this network namespace, and the boosted programs. */
#include <unistd.h>

#include "boost.h"
#include "command.h"

/* One long expression should not push every row's last cell off the screen. */
#define MAX_NAME_WIDTH 40

static int longest_name(const struct predjit_hook *hooks, int count)
{
	int longest = strlen("name");

	for (int i = 0; i < count; i++)
		longest = max_t(int, longest, strlen(hooks[i].handler_name));
	return min(longest, MAX_NAME_WIDTH);
}

static void print_hooks(const struct predjit_hook *hooks, int count, bool json)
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
		{ "name", longest_name(hooks, count) }, { "program", 0 }, {}
	};
	struct table table = { .columns = columns, .json = json, .then = "," };
	u32 order = 0;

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
