// SPDX-License-Identifier: GPL-2.0
#include <bpf/libbpf.h>

#include "boost_state.h"
#include "device.h"

int read_boosts(int device, struct boosts *boosts)
{
	int count = pju_list(device, PREDJIT_IOC_LIST_BOOSTS, sizeof(*boosts->entries),
			     (void **)&boosts->entries);

	boosts->count = max(count, 0);
	return min(count, 0) ?: find_bypassing_tail_calls(device, boosts);
}

int read_refusals(int device, struct refusals *refusals)
{
	int count = pju_list(device, PREDJIT_IOC_LIST_REFUSALS, sizeof(*refusals->entries),
			     (void **)&refusals->entries);

	refusals->count = max(count, 0);
	return min(count, 0);
}

const struct predjit_boosted *find_boost(const struct boosts *boosts, u32 id)
{
	for (int i = 0; i < boosts->count; i++)
		if (boosts->entries[i].id == id)
			return &boosts->entries[i];
	return NULL;
}

int find_boosted(int device, const char *word, struct id_set *set)
{
	struct id_set named = {};
	struct boosts boosts = {};
	int err = find_programs(word, &named) ?: read_boosts(device, &boosts);
	bool found = false;

	for (u32 i = 0; !err && i < named.count; i++) {
		if (find_boost(&boosts, named.ids[i])) {
			found = true;
			err = add_id(set, named.ids[i]);
		}
	}
	free(named.ids);
	free(boosts.entries);
	if (err || found)
		return err;
	return pju_fail(ENOENT, "program %s is not boosted; see 'predjit list'", word);
}

const char *bypass_reason(const struct predjit_boosted *boost)
{
	if (boost->bypass & PREDJIT_BYPASS_TRAMPOLINE)
		return "the kernel's code runs while a tracer or an extension is attached";
	if (boost->bypass & PREDJIT_BYPASS_TAIL_CALL)
		return "a tail call from a program that is not boosted runs the kernel's code";
	return boost->bypass ? "the kernel's code still runs" : NULL;
}

const char *refusal_reason(const struct predjit_refusal *refusal)
{
	return *refusal->reason ? refusal->reason : strerror(refusal->error);
}

const char *type_name(u32 type)
{
	return libbpf_bpf_prog_type_str(type) ?: "unknown";
}

void cells_for_program(struct table *table, u32 id, const char *name, u32 type, bool was_jited)
{
	cell_number(table, id);
	cell_text(table, name);
	cell_text(table, type_name(type));
	cell_text(table, was_jited ? "jit" : "interpreter");
}
