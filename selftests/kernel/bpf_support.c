// SPDX-License-Identifier: GPL-2.0
#include "bpf_support.h"

bool have_bpf_syscall(void)
{
	return bpf_prog_get_fd_by_id(0) == -ENOENT;
}

const char *choose_kernel_jit(bool jit, int *old_jit)
{
	if (!have_bpf_syscall())
		return "the kernel lacks CONFIG_BPF_SYSCALL";
	*old_jit = set_jit("enable", jit);
	return *old_jit < 0 ? "the kernel cannot run programs this way" : NULL;
}

struct bpf_object *load_object(const char *file)
{
	struct bpf_object *object = bpf_object__open(file);

	if (!object || bpf_object__load(object))
		err(1, "%s", file);
	return object;
}

int program_fd(const struct bpf_object *object, const char *name)
{
	return MUST(bpf_program__fd(bpf_object__find_program_by_name(object, name)));
}

static struct bpf_prog_info program_info(int bpf)
{
	struct bpf_prog_info info = {};

	MUST(bpf_obj_get_info_by_fd(bpf, &info, &(u32){ sizeof(info) }));
	return info;
}

u32 program_id(int bpf)
{
	return program_info(bpf).id;
}

bool is_jited(int bpf)
{
	return program_info(bpf).jited_prog_len;
}

/* Whether each entry of @map is also in @other. */
static bool map_within(int map, int other, const struct bpf_map_info *info)
{
	size_t size = (info->value_size + 8) * libbpf_num_possible_cpus();
	u8 key[info->key_size], value[size], other_value[size];

	memset(value, 0, size);
	memset(other_value, 0, size);
	for (void *previous = NULL; !bpf_map_get_next_key(map, previous, key); previous = key) {
		MUST(bpf_map_lookup_elem(map, key, value));
		if (bpf_map_lookup_elem(other, key, other_value) || memcmp(value, other_value, size))
			return false;
	}
	return true;
}

bool maps_agree(int map, int other)
{
	struct bpf_map_info info = {};

	MUST(bpf_obj_get_info_by_fd(map, &info, &(u32){ sizeof(info) }));
	return map_within(map, other, &info) && map_within(other, map, &info);
}

int boost(int bpf)
{
	return pju_boost(device(), &(struct predjit_boost){
		.bpf_fd = bpf,
		.flags = PREDJIT_COMPILE_CHECK,
	});
}

int unboost(int bpf)
{
	return request(PREDJIT_IOC_UNBOOST, &(struct predjit_unboost){ .id = program_id(bpf) });
}

int count_calls(int bpf, const char *helper, enum predjit_call_outcome outcome)
{
	struct predjit_call *calls;
	int total = MUST(pju_list_calls(device(), program_id(bpf), &calls)), count = 0;

	for (int i = 0; i < total; i++)
		count += !strcmp(calls[i].name, helper) && calls[i].outcome == outcome;
	free(calls);
	return count;
}

u32 verdict(int bpf, u8 extra)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = make_frame(ETH_ZLEN + extra, 0),
		    .data_size_in = ETH_ZLEN + extra);

	MUST(bpf_prog_test_run_opts(bpf, &run));
	return run.retval;
}

u32 count_runs(const struct bpf_object *chain)
{
	u32 runs;

	MUST(bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(chain, "runs"), &(u32){ 0 },
				 &runs));
	return runs;
}
