// SPDX-License-Identifier: GPL-2.0
/*
 * The interpreter's tail calls ignore a program's entry. So a boosted program runs interpreted
 * whenever a chain reaches it from one that is not boosted. The module cannot list those.
 */
#include <bpf/bpf.h>
#include <unistd.h>

#include "boost_state.h"
#include "command.h"

/* In all of this, a program or a map that has gone since it was listed leads nowhere. */
static int add_slots(u32 map_id, struct id_set *programs)
{
	int fd = bpf_map_get_fd_by_id(map_id), err;
	struct bpf_map_info map = {};
	u32 id;

	if (fd == -ENOENT)
		return 0;
	if (fd < 0)
		return pju_fail(-fd, "cannot read BPF map %u: %s", map_id, strerror(-fd));
	err = bpf_obj_get_info_by_fd(fd, &map, &(u32){ sizeof(map) });
	if (err)
		pju_fail(-err, "cannot read BPF map %u: %s", map_id, strerror(-err));
	for (u32 key = 0; !err && map.type == BPF_MAP_TYPE_PROG_ARRAY && key < map.max_entries; key++) {
		if (!bpf_map_lookup_elem(fd, &key, &id))
			err = add_id(programs, id);
	}
	close(fd);
	return err;
}

/* Adds the maps of program @id, if it is interpreted. */
static int add_maps(u32 id, struct id_set *maps)
{
	struct bpf_prog_info known = {}, info = {};
	int err = describe_program(id, &known);
	u32 *ids;

	if (err || known.jited_prog_len || !known.nr_map_ids)
		return err == -ENOENT ? 0 : err;
	ids = calloc(known.nr_map_ids, sizeof(*ids));
	if (!ids)
		return pju_no_memory();
	info.map_ids = pju_pointer(ids);
	info.nr_map_ids = known.nr_map_ids;
	err = describe_program(id, &info);
	for (u32 i = 0; !err && i < known.nr_map_ids; i++)
		err = add_id(maps, ids[i]);
	free(ids);
	return err == -ENOENT ? 0 : err;
}

/* Finds the programs that the interpreter can reach by tail calls. */
static int find_targets(const struct boosts *boosts, struct id_set *targets)
{
	struct id_set maps = {};
	u32 id = 0, followed = 0;
	int err;

	while ((err = next_program(&id)) > 0) {
		err = find_boost(boosts, id) ? 0 : add_maps(id, &maps);
		if (err)
			break;
	}
	for (u32 i = 0; !err && i < maps.count; i++) {
		err = add_slots(maps.ids[i], targets);
		while (!err && followed < targets->count)
			err = add_maps(targets->ids[followed++], &maps);
	}
	free(maps.ids);
	return err;
}

int find_bypassing_tail_calls(struct boosts *boosts)
{
	struct id_set targets = {};
	bool interpreted = false;
	int err;

	for (int i = 0; i < boosts->count; i++)
		interpreted |= !boosts->entries[i].was_jited;
	if (!interpreted)
		return 0;
	err = find_targets(boosts, &targets);
	for (u32 i = 0; i < targets.count; i++) {
		const struct predjit_boosted *boost = find_boost(boosts, targets.ids[i]);

		if (boost)
			boosts->entries[boost - boosts->entries].bypass |= PREDJIT_BYPASS_TAIL_CALL;
	}
	free(targets.ids);
	return err;
}
