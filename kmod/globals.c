// SPDX-License-Identifier: GPL-2.0
/* A raw program's writable data: setting it up, and showing it. */
#include <linux/export.h>
#include <linux/uaccess.h>

#include "device.h"
#include "program.h"

static int check_limit(struct predjit_options *options, u32 amount, const char *what, u32 limit)
{
	if (amount <= limit)
		return 0;
	return pj_refuse_load(options, -E2BIG, "%u %s; the limit is %u", amount, what, limit);
}

static int check_limits(struct predjit_options *options)
{
	return check_limit(options, options->globals_size, "bytes of globals",
			   PREDJIT_MAX_GLOBALS) ?:
	       check_limit(options, options->pointer_count, "pointers in the data",
			   PREDJIT_MAX_POINTERS);
}

/*
 * A power of two is aligned to its size, as any variable in it may need. And with
 * whole cache lines, other CPUs' writes slow down nothing else.
 */
static size_t allocation_size(u32 size)
{
	return size > PAGE_SIZE ? PAGE_ALIGN(size) :
				  roundup_pow_of_two(max_t(u32, size, SMP_CACHE_BYTES));
}

/* With one CPU, turning bottom halves off keeps out every handler and every other request. */
static bool can_run_alone(const struct pj_source *source)
{
	return source->from_ioctl && num_possible_cpus() == 1 && !IS_ENABLED(CONFIG_PREEMPT_RT);
}

int pj_globals_create(struct predjit_prog *prog, struct pj_source *source)
{
	struct predjit_options *options = source->options;
	struct pj_request *request = &source->request;
	struct pj_globals *globals = &prog->globals;
	u32 linked;
	int error;

	if (!source->from_ioctl && !(options->flags & PREDJIT_COMPILE_GLOBALS))
		return 0;
	error = check_limits(options);
	if (error)
		return error;
	if (options->globals_size) {
		if (request->door != PJ_DOOR_RAW)
			return pj_refuse_load(options, -EINVAL,
					      "only a raw program can have globals");
		globals->bytes = kvzalloc(allocation_size(options->globals_size), PJ_GFP);
		if (!globals->bytes)
			return -ENOMEM;
		globals->size = options->globals_size;
		globals->runs_alone = can_run_alone(source);
		if (options->globals)
			memcpy(globals->bytes, options->globals, globals->size);
	}
	request->globals_address = (unsigned long)globals->bytes;
	request->globals_size = globals->size;
	request->runs_alone = globals->runs_alone;

	linked = pj_link_pointers(request, prog->constants, globals->bytes, options->pointers,
				  options->pointer_count);
	if (linked < options->pointer_count)
		return pj_refuse_load(options, -EINVAL,
				      "pointer %u is not from and to the program's data", linked);
	return 0;
}

void pj_globals_destroy(struct pj_globals *globals)
{
	kvfree(globals->bytes);
	kvfree(globals->description);
}

/* Does nothing after an @error. The result is for kvfree() in any case. */
static void *fetch(u64 address, size_t size, int *error)
{
	void *copy = *error ? NULL : pj_duplicate_from_user(address, size);

	if (!IS_ERR(copy))
		return copy;
	*error = PTR_ERR(copy);
	return NULL;
}

struct predjit_prog *pj_compile_with_globals(struct pj_source *source,
					     const struct predjit_load *load)
{
	struct predjit_options *options = source->options;
	struct predjit_prog *prog;
	void *description;
	int error;

	options->globals_size = load->globals_size;
	options->pointer_count = load->pointer_count;
	error = check_limits(options) ?:
		check_limit(options, load->description_size, "bytes to describe the globals",
			    PREDJIT_MAX_DESCRIPTION);
	if (load->globals)
		options->globals = fetch(load->globals, load->globals_size, &error);
	options->pointers = fetch(load->pointers,
				  load->pointer_count * sizeof(*options->pointers), &error);
	description = fetch(load->description, load->description_size, &error);

	prog = error ? ERR_PTR(error) : pj_prog_compile(source);
	if (!IS_ERR(prog)) {
		swap(prog->globals.description, description);
		prog->globals.description_size = load->description_size;
	}
	kvfree(description);
	kvfree(options->pointers);
	kvfree(options->globals);
	return prog;
}

int pj_globals_to_user(const struct pj_globals *globals, struct predjit_globals *to)
{
	u32 size = min(to->globals_size, globals->size);

	for (u32 at = 0; at < size; at += sizeof(u64)) {
		u64 value = atomic64_read(globals->bytes + at);

		if (copy_to_user(u64_to_user_ptr(to->globals + at), &value,
				 min_t(u32, size - at, sizeof(value))))
			return -EFAULT;
		cond_resched();
	}
	if (copy_to_user(u64_to_user_ptr(to->description), globals->description,
			 min(to->description_size, globals->description_size)))
		return -EFAULT;
	to->globals_size = globals->size;
	to->description_size = globals->description_size;
	return 0;
}

void *predjit_globals(const struct predjit_prog *prog)
{
	return prog->globals.bytes;
}
EXPORT_SYMBOL_GPL(predjit_globals);
