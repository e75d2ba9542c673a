// SPDX-License-Identifier: GPL-2.0
/*
 * The interpreter's tail calls ignore a program's entry. So a boosted program runs interpreted
 * whenever a chain reaches it from one that is not boosted. The module cannot list programs.
 */
#include <bpf/bpf.h>
#include <unistd.h>

#include "boost_state.h"
#include "command.h"

/* Adds what program @id can call, if it is interpreted and has not gone since it was listed. */
static int add_targets(int device, u32 id, struct id_set *targets)
{
	struct bpf_prog_info info = {};
	int fd = open_program(id, &info), count, err = 0;
	u32 *ids = NULL;

	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	count = info.jited_prog_len ? 0 : pju_list_targets(device, fd, &ids);
	close(fd);
	for (int i = 0; !err && i < count; i++)
		err = add_id(targets, ids[i]);
	free(ids);
	/* After an upgrade, the older module stays until it is reloaded. It cannot tell. */
	return count == -ENOTTY ? 0 : min(count, err);
}

static int find_targets(int device, const struct boosts *boosts, struct id_set *targets)
{
	u32 id = 0;
	int err;

	while ((err = next_program(&id)) > 0) {
		err = find_boost(boosts, id) ? 0 : add_targets(device, id, targets);
		if (err)
			return err;
	}
	for (u32 i = 0; !err && i < targets->count; i++)
		err = add_targets(device, targets->ids[i], targets);
	return err;
}

int find_bypassing_tail_calls(int device, struct boosts *boosts)
{
	struct id_set targets = {};
	bool interpreted = false;
	int err;

	for (int i = 0; i < boosts->count; i++)
		interpreted |= !boosts->entries[i].was_jited;
	if (!interpreted)
		return 0;
	err = find_targets(device, boosts, &targets);
	for (u32 i = 0; i < targets.count; i++) {
		const struct predjit_boosted *boost = find_boost(boosts, targets.ids[i]);

		if (boost)
			boosts->entries[boost - boosts->entries].bypass |= PREDJIT_BYPASS_TAIL_CALL;
	}
	free(targets.ids);
	return err;
}
