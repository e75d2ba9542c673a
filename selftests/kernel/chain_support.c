// SPDX-License-Identifier: GPL-2.0
#include "chain_support.h"

bool open_chain(struct chain *chain, const char *file, const struct chain *other)
{
	static const char *const names[] = { "stage0", "stage1", "stage2", "last" };
	static const char *const arrays[] = { "even", "odd" };

	chain->object = bpf_object__open(file);
	if (!chain->object)
		err(1, "%s", file);
	for (u32 i = 0; other && i < ARRAY_SIZE(arrays); i++)
		MUST(bpf_map__reuse_fd(bpf_object__find_map_by_name(chain->object, arrays[i]),
				       other->arrays[i]));
	if (bpf_object__load(chain->object))
		return false;
	for (u32 i = 0; i < ARRAY_SIZE(arrays); i++)
		chain->arrays[i] = MUST(bpf_object__find_map_fd_by_name(chain->object, arrays[i]));
	for (u32 i = 0; i <= STAGES; i++)
		chain->programs[i] = program_fd(chain->object, names[i]);
	for (u32 i = 0; !other && i < STAGES; i++)
		set_slot(chain, i, chain->programs[i]);
	return true;
}

void set_slot(const struct chain *chain, u32 key, int program)
{
	for (u32 i = 0; i < ARRAY_SIZE(chain->arrays); i++) {
		if (program >= 0)
			MUST(bpf_map_update_elem(chain->arrays[i], &key, &program, BPF_ANY));
		else
			MUST(bpf_map_delete_elem(chain->arrays[i], &key));
	}
}

u32 run_script(int program, struct script *script)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = script, .data_size_in = sizeof(*script),
		    .data_out = script, .data_size_out = sizeof(*script));

	MUST(bpf_prog_test_run_opts(program, &run));
	return run.retval;
}

struct script random_script(unsigned int *seed, int failing)
{
	struct script script = {};

	for (u32 i = 0; i < SCRIPT_KEYS; i++) {
		if (rand_r(seed) % 16 < failing)
			script.keys[i] = rand_r(seed) % 2 ? EMPTY_KEY : BAD_KEY;
		else
			script.keys[i] = rand_r(seed) % STAGES;
	}
	return script;
}
