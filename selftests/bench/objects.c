// SPDX-License-Identifier: GPL-2.0
/* Loads an object as any user of libbpf would, and sums up what its program has left in the maps. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include <bpf/btf.h>

#include "objects.h"
#include "workloads/maps/setup.h"

static bool is_hashed(enum bpf_map_type type)
{
	return type == BPF_MAP_TYPE_HASH || type == BPF_MAP_TYPE_PERCPU_HASH ||
	       type == BPF_MAP_TYPE_LRU_HASH || type == BPF_MAP_TYPE_LRU_PERCPU_HASH ||
	       type == BPF_MAP_TYPE_HASH_OF_MAPS;
}

static bool is_per_cpu(enum bpf_map_type type)
{
	return type == BPF_MAP_TYPE_PERCPU_ARRAY || type == BPF_MAP_TYPE_PERCPU_HASH ||
	       type == BPF_MAP_TYPE_LRU_PERCPU_HASH;
}

static bool holds_plain_data(enum bpf_map_type type)
{
	return is_per_cpu(type) || type == BPF_MAP_TYPE_ARRAY || type == BPF_MAP_TYPE_HASH ||
	       type == BPF_MAP_TYPE_LRU_HASH || type == BPF_MAP_TYPE_LPM_TRIE;
}

/* With random seeds, each engine would meet other collisions. */
static void fix_seed(struct bpf_map *map)
{
	if (map && is_hashed(bpf_map__type(map)))
		bpf_map__set_map_flags(map, bpf_map__map_flags(map) | BPF_F_ZERO_SEED);
}

static void run_setup(const struct bpf_program *setup)
{
	static const __u8 frame[64];

	LIBBPF_OPTS(bpf_test_run_opts, options, .data_in = frame, .data_size_in = sizeof(frame));

	do {
		if (bpf_prog_test_run_opts(bpf_program__fd(setup), &options))
			err(1, "setup");
	} while (options.retval == SETUP_AGAIN);
}

/* They hold the verifier's log, which bench.py shows if the object does not load. */
static int keep_warnings(enum libbpf_print_level level, const char *format, va_list args)
{
	return level == LIBBPF_WARN ? vfprintf(stderr, format, args) : 0;
}

struct bpf_object *load_object(const char *path)
{
	struct bpf_program *program;
	struct bpf_object *object;
	struct bpf_map *map;

	libbpf_set_print(keep_warnings);
	object = bpf_object__open(path);
	if (!object)
		err(1, "%s", path);
	/* The verifier would assume that frames are placed as this board's drivers place them. */
	bpf_object__for_each_program(program, object)
		bpf_program__set_flags(program, BPF_F_ANY_ALIGNMENT);
	bpf_object__for_each_map(map, object) {
		/* A pinned map would pass from one engine to the next. */
		bpf_map__set_pin_path(map, NULL);
		fix_seed(map);
		fix_seed(bpf_map__inner_map(map));
	}
	if (bpf_object__load(object))
		return NULL;

	program = bpf_object__find_program_by_name(object, "setup");
	if (program)
		run_setup(program);
	return object;
}

struct bpf_program *entry_of(const struct bpf_object *object)
{
	struct bpf_program *program = bpf_object__find_program_by_name(object, "entry");

	if (!program)
		errx(1, "the object has no program entry()");
	return program;
}

bool is_measured(const struct bpf_program *program)
{
	return bpf_program__fd(program) >= 0 && strcmp(bpf_program__name(program), "setup");
}

/* Zeroes the members marked __clocked in @count values of the type @type_id, @stride apart. */
static void clear_clocked(const struct btf *btf, __u32 type_id, __u8 *values, size_t stride,
			  size_t count)
{
	for (__u32 id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *tag = btf__type_by_id(btf, id);
		const struct btf_member *member;

		if (!btf_is_decl_tag(tag) || tag->type != type_id ||
		    strcmp(btf__name_by_offset(btf, tag->name_off), "clocked"))
			continue;
		member = btf_members(btf__type_by_id(btf, type_id)) +
			 btf_decl_tag(tag)->component_idx;
		for (size_t i = 0; i < count; i++)
			memset(values + i * stride + BTF_MEMBER_BIT_OFFSET(member->offset) / 8, 0,
			       btf__resolve_size(btf, member->type));
	}
}

static __u32 digest_map(const struct btf *btf, const struct bpf_map *map)
{
	size_t key_size = bpf_map__key_size(map), stride = bpf_map__value_size(map), copies = 1;
	__u32 count = bpf_map__max_entries(map), digest = 0;
	__u8 *keys, *values, *position;

	if (is_per_cpu(bpf_map__type(map))) {
		stride = (stride + 7) & ~7;
		copies = libbpf_num_possible_cpus();
	}
	keys = calloc(count, key_size);
	values = calloc(count, copies * stride);
	position = malloc(key_size + sizeof(__u32));
	if (!keys || !values || !position)
		err(1, "calloc");
	if (bpf_map_lookup_batch(bpf_map__fd(map), NULL, position, keys, values, &count, NULL) &&
	    errno != ENOENT)
		err(1, "%s", bpf_map__name(map));
	clear_clocked(btf, bpf_map__btf_value_type_id(map), values, stride, count * copies);

	for (__u32 i = 0; i < count; i++)
		digest += crc32(crc32(0, keys + i * key_size, key_size),
				values + i * copies * stride, copies * stride);
	free(keys);
	free(values);
	free(position);
	return digest;
}

__u32 digest_maps(const struct bpf_object *object)
{
	struct bpf_map *map;
	__u32 digest = 0;

	bpf_object__for_each_map(map, object) {
		if (holds_plain_data(bpf_map__type(map)))
			digest = 31 * digest + digest_map(bpf_object__btf(object), map);
	}
	return digest;
}
