// SPDX-License-Identifier: GPL-2.0
/* A program's life, from bytecode to installed code to release, and the exported API. */
#include <linux/bitfield.h>
#include <linux/err.h>
#include <linux/export.h>
#include <linux/ktime.h>
#include <linux/rcupdate.h>

#include "machine.h"
#include "program.h"
#include "reserve.h"
#include "runtime.h"
#include "symbols.h"

/* The ABI and the compiler must agree on these values. */
#define SAME(name)	static_assert((int)PREDJIT_##name == (int)PJ_##name)
SAME(NO_INSN);
SAME(DOOR_RAW);
SAME(DOOR_CLASSIC);
SAME(DOOR_BOOST);
SAME(FAULT_BOUNDS);
SAME(FAULT_ALIGNMENT);
SAME(FAULT_BUDGET);
SAME(FAULT_TRAP);
SAME(ARM_V6);
SAME(ARM_V7);
SAME(ARM_IDIV);
SAME(MIPS_R2);
SAME(PPC_ISEL);
SAME(PPC_LDBRX);
SAME(PPC_POPCNT);

/* What a bytecode instruction becomes, roughly. */
#define USUAL_INSN_BYTES	8

struct workqueue_struct *pj_release_queue;

int pj_refuse_load(struct predjit_options *options, int error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (options->log)
		vsnprintf(options->log, options->log_size, format, args);
	va_end(args);
	return error;
}

int pj_check_size(u32 insn_count, struct predjit_options *options)
{
	if (insn_count > PREDJIT_MAX_INSNS)
		return pj_refuse_load(options, -E2BIG,
				      "the program has %u instructions; the limit is %u",
				      insn_count, PREDJIT_MAX_INSNS);
	if (options->constants_size > PREDJIT_MAX_CONSTANTS)
		return pj_refuse_load(options, -E2BIG,
				      "the constants take %u bytes; the limit is %u",
				      options->constants_size, PREDJIT_MAX_CONSTANTS);
	return 0;
}

void *pj_duplicate(const void *bytes, size_t size)
{
	void *copy = kvmalloc(size, PJ_GFP);

	return copy ? memcpy(copy, bytes, size) : NULL;
}

static void destroy(struct predjit_prog *prog)
{
	pj_remove_symbols(prog);
	kvfree(prog->unaligned.origins);
	kvfree(prog->unaligned.request);
	if (prog->unaligned.code)
		pj_reserve_free(prog->unaligned.code, prog->unaligned.size);
	if (prog->block)
		pj_reserve_free(prog->block, prog->block_size);
	kvfree(prog->constants);
	kvfree(prog->bytecode);
	pj_globals_destroy(&prog->globals);
	kvfree(prog->origins);
	kfree(prog->name);
	kfree(prog);
}

static void destroy_unreachable(struct work_struct *work)
{
	destroy(container_of(to_rcu_work(work), struct predjit_prog, release));
}

static void release(struct kref *refs)
{
	struct predjit_prog *prog = container_of(refs, struct predjit_prog, refs);

	INIT_RCU_WORK(&prog->release, destroy_unreachable);
	queue_rcu_work(pj_release_queue, &prog->release);
}

void predjit_free(struct predjit_prog *prog)
{
	if (prog)
		kref_put(&prog->refs, release);
}
EXPORT_SYMBOL_GPL(predjit_free);

/* It takes two grace periods: one frees a handler or boost, and the next its program. */
static void finish_releases(void)
{
	int step;

	for (step = 0; step < 2; step++) {
		rcu_barrier();
		flush_workqueue(pj_release_queue);
	}
}

static void *alloc_block(u32 size, bool near, struct predjit_options *options)
{
	void *block = pj_reserve_alloc(size, near);

	if (block == ERR_PTR(-ENOSPC)) {
		finish_releases();
		block = pj_reserve_alloc(size, near);
	}
	if (block == ERR_PTR(-ENOSPC))
		pj_refuse_load(options, -ENOSPC,
			       "the code reserve is full: %u bytes needed in one piece, %zu of %zu free; raise %s",
			       size, pj_reserve_free_bytes(), pj_reserve_size(),
			       pj_reserve_setting());
	if (block == ERR_PTR(-ENOMEM))
		pj_refuse_load(options, -ENOMEM, "out of memory for %u bytes of code", size);
	return block;
}

static u32 block_size(const struct pj_source *source, const struct pj_image *image)
{
	return max(source->headroom + image->size, source->min_block_size);
}

/*
 * Compiles @image, and returns a block in which it can run. It gets direct calls if it is likely
 * to fit where those reach. If it then does not, it is compiled again.
 */
static void *compile_for_block(struct pj_source *source, struct pj_image *image)
{
	struct pj_request *request = &source->request;
	u32 likely_size = max(request->count * USUAL_INSN_BYTES, source->min_block_size);
	struct pj_area area = pj_reserve_near_area(likely_size);
	void *block;

	do {
		u64 start = ktime_get_ns();
		int error;

		request->reserve_address = area.start;
		request->reserve_size = area.size;
		error = pj_compile(request, image);
		if (error) {
			source->options->refused_insn = image->refused_insn;
			return ERR_PTR(error);
		}
		source->compile_ns += ktime_get_ns() - start;

		block = alloc_block(block_size(source, image), area.size && image->link_count,
				    source->options);
		if (IS_ERR(block))
			pj_image_free(image);
		area.size = 0;
	} while (block == ERR_PTR(-ERANGE));
	return block;
}

/* This ends by interrupting every CPU, so whoever then finds the code needs no barrier. */
static void write_image(void *code, struct pj_image *image)
{
	pj_link(&pj_machine, image, (unsigned long)code);
	pj_reserve_write(code, image->code, image->size);
}

static void fill_missing_entries(struct predjit_prog *prog, void *entry)
{
	for (int i = 0; i < PJ_ALIGNMENTS; i++)
		if (!prog->entries[i])
			WRITE_ONCE(prog->entries[i], entry);
}

static int add_unaligned_image(struct predjit_prog *prog, struct pj_source *source)
{
	struct pj_image image;
	void *code;

	source->request.ip_aligned = false;
	code = compile_for_block(source, &image);
	if (IS_ERR(code))
		return PTR_ERR(code);
	prog->unaligned.code = code;
	WRITE_ONCE(prog->unaligned.size, image.size);
	prog->unaligned.metered_loops = image.metered_loops;
	write_image(code, &image);
	image.origins = xchg(&prog->unaligned.origins, image.origins);
	fill_missing_entries(prog, code);
	pj_image_free(&image);
	return 0;
}

int pj_prog_compile_unaligned(struct predjit_prog *prog)
{
	int error = 0;

	if (PJ_ALIGNMENTS == 1)
		return 0;
	if (mutex_lock_killable(&prog->unaligned.lock))
		return -EINTR;
	if (prog->unaligned.request) {
		struct pj_source source = {
			.request = *prog->unaligned.request,
			.options = &(struct predjit_options) {},
		};

		error = add_unaligned_image(prog, &source);
	}
	/* There is no second try, or each of many runs could compile in vain. */
	if (error != -EINTR) {
		kvfree(prog->unaligned.request);
		prog->unaligned.request = NULL;
	}
	mutex_unlock(&prog->unaligned.lock);
	return error;
}

/* Keeps a copy of the request, with the instructions behind it. */
static int postpone_unaligned_image(struct predjit_prog *prog, const struct pj_request *request)
{
	size_t size = request->count * sizeof(*request->insns);
	struct pj_request *copy = kvmalloc(sizeof(*copy) + size, PJ_GFP);

	if (!copy)
		return -ENOMEM;
	*copy = *request;
	copy->insns = memcpy(copy + 1, request->insns, size);
	copy->log = NULL;
	copy->log_size = 0;
	prog->unaligned.request = copy;
	return 0;
}

static bool has_atomics(const struct pj_request *request)
{
	for (u32 i = 0; i < request->count; i++) {
		u8 code = request->insns[i].code;

		if (BPF_CLASS(code) == BPF_STX && BPF_MODE(code) == BPF_ATOMIC)
			return true;
	}
	return false;
}

static int plan_unaligned_image(struct predjit_prog *prog, struct pj_source *source)
{
	if (source->options->flags & PREDJIT_COMPILE_USUAL_ONLY)
		return 0;
	/* If a postponed compile fails, runs use an aligned copy, where other atomics fault. */
	if (source->from_ioctl && !has_atomics(&source->request))
		return postpone_unaligned_image(prog, &source->request);
	return add_unaligned_image(prog, source);
}

static int install(struct predjit_prog *prog, struct pj_source *source)
{
	void *block = compile_for_block(source, &prog->image);

	if (IS_ERR(block))
		return PTR_ERR(block);
	prog->block = block;
	prog->block_size = block_size(source, &prog->image);
	prog->compile_ns = source->compile_ns;

	prog->code = prog->block + source->headroom;
	write_image(prog->code, &prog->image);
	swap(prog->origins, prog->image.origins);
	pj_image_free(&prog->image);

	prog->entries[PJ_IP_ALIGN % PJ_ALIGNMENTS] = prog->code;
	if (prog->door != PJ_DOOR_RAW)
		fill_missing_entries(prog, prog->code);
	return 0;
}

static int build(struct predjit_prog *prog, struct pj_source *source)
{
	struct predjit_options *options = source->options;
	struct pj_request *request = &source->request;
	int error;

	prog->door = request->door;
	prog->insn_count = request->count;
	prog->budget = request->budget;
	prog->name = kstrndup(options->name ?: "", PREDJIT_NAME_SIZE - 1, PJ_GFP);
	if (!prog->name)
		return -ENOMEM;
	/* Constants stay out of the reserve, where they would be executable. */
	if (options->constants_size) {
		prog->constants = pj_duplicate(options->constants, options->constants_size);
		if (!prog->constants)
			return -ENOMEM;
	}
	if (prog->door != PJ_DOOR_BOOST) {
		prog->bytecode = pj_duplicate(request->insns,
					      request->count * sizeof(*request->insns));
		if (!prog->bytecode)
			return -ENOMEM;
	}

	request->target = pj_machine;
	request->constants = prog->constants;
	request->constants_size = options->constants_size;
	request->constants_address = (unsigned long)prog->constants;
	request->disabled_passes = options->disabled_passes;
	request->check = options->flags & PREDJIT_COMPILE_CHECK;
	request->result_bits = FIELD_GET(PREDJIT_COMPILE_RESULT_MASK, options->flags);
	request->ip_aligned = PJ_ALIGNMENTS > 1;
	request->takes_budget = source->from_ioctl;
	request->extended = options->flags & PREDJIT_COMPILE_EXTENDED;
	request->log = options->log;
	request->log_size = options->log ? options->log_size : 0;
	pj_get_routines(request->routines);
	request->one_cpu = num_possible_cpus() == 1;
	request->atomic64_takes_lock = IS_ENABLED(CONFIG_GENERIC_ATOMIC64);

	error = pj_globals_create(prog, source) ?: install(prog, source);
	if (PJ_ALIGNMENTS > 1 && !error && prog->door == PJ_DOOR_RAW)
		error = plan_unaligned_image(prog, source);
	return error;
}

static int check_options(const struct pj_source *source)
{
	struct predjit_options *options = source->options;
	u32 unknown = options->flags & ~(PREDJIT_COMPILE_CHECK | PREDJIT_COMPILE_RESULT_MASK);
	bool raw = source->request.door == PJ_DOOR_RAW;

	if (raw && !source->from_ioctl)
		unknown &= ~(PREDJIT_COMPILE_USUAL_ONLY | PREDJIT_COMPILE_GLOBALS);
	if (source->from_ioctl)
		unknown &= ~PREDJIT_COMPILE_EXTENDED;
	if (unknown)
		return pj_refuse_load(options, -EINVAL, "unknown flags %#x", unknown);
	if (!raw && options->flags & PREDJIT_COMPILE_RESULT_MASK)
		return pj_refuse_load(options, -EINVAL,
				      "only a raw program's result can be narrowed");
	if (raw && options->flags & PREDJIT_COMPILE_EXTENDED)
		return pj_refuse_load(options, -EINVAL, "only a classic program can be extended");
	if (!raw && options->constants_size)
		return pj_refuse_load(options, -EINVAL, "only a raw program can have constants");
	return 0;
}

struct predjit_prog *pj_prog_compile(struct pj_source *source)
{
	struct predjit_options *options = source->options;
	struct predjit_prog *prog;
	int error;

	options->refused_insn = PREDJIT_NO_INSN;
	error = check_options(source) ?: pj_check_size(source->request.count, options);
	if (error)
		return ERR_PTR(error);

	prog = kzalloc(sizeof(*prog), PJ_GFP);
	if (!prog)
		return ERR_PTR(-ENOMEM);
	kref_init(&prog->refs);
	mutex_init(&prog->unaligned.lock);

	error = build(prog, source);
	if (error) {
		destroy(prog);
		return ERR_PTR(error);
	}
	pj_add_symbols(prog);
	return prog;
}

struct predjit_prog *predjit_compile_raw(const struct bpf_insn *insns, u32 count,
					 struct predjit_options *options)
{
	struct predjit_options defaults = {};
	struct pj_source source = {
		.request = { .door = PJ_DOOR_RAW, .insns = insns, .count = count },
		.options = options ?: &defaults,
	};

	return pj_prog_compile(&source);
}
EXPORT_SYMBOL_GPL(predjit_compile_raw);

struct predjit_prog *predjit_compile_classic(const struct sock_filter *filter, u32 count,
					     struct predjit_options *options)
{
	struct predjit_options defaults = {};
	struct pj_source source = {
		.request = {
			.door = PJ_DOOR_CLASSIC,
			.filter = filter,
			.count = count,
			.skb = &pj_skb_layout,
		},
		.options = options ?: &defaults,
	};

	return pj_prog_compile(&source);
}
EXPORT_SYMBOL_GPL(predjit_compile_classic);

bool predjit_buffer_ok(const void *buffer, size_t size)
{
	unsigned long address = (unsigned long)buffer;

	return size <= PREDJIT_MAX_BUFFER && address >= PJ_LOW_GAP &&
	       address <= ULONG_MAX - PJ_HIGH_GAP;
}
EXPORT_SYMBOL_GPL(predjit_buffer_ok);

int predjit_run(const struct predjit_prog *prog, void *buffer, size_t size, u64 *result)
{
	predjit_raw_fn entry = pj_raw_entry(prog, buffer);
	u32 fault = 0;

	if (unlikely(prog->door != PJ_DOOR_RAW || !predjit_buffer_ok(buffer, size) ||
		     (PJ_ALIGNMENTS > 1 && !entry)))
		return -EINVAL;
	*result = entry(buffer, size, &fault);
	return PJ_FAULT_KIND(fault);
}
EXPORT_SYMBOL_GPL(predjit_run);

u32 predjit_run_skb(const struct predjit_prog *prog, const struct sk_buff *skb)
{
	predjit_classic_fn entry = pj_classic_entry(prog);

	return likely(prog->door == PJ_DOOR_CLASSIC) ? entry(skb) : 0;
}
EXPORT_SYMBOL_GPL(predjit_run_skb);

predjit_raw_fn predjit_raw_entry(const struct predjit_prog *prog, const void *buffer)
{
	return prog->door == PJ_DOOR_RAW ? pj_raw_entry(prog, buffer) : NULL;
}
EXPORT_SYMBOL_GPL(predjit_raw_entry);

predjit_classic_fn predjit_classic_entry(const struct predjit_prog *prog)
{
	return prog->door == PJ_DOOR_CLASSIC ? pj_classic_entry(prog) : NULL;
}
EXPORT_SYMBOL_GPL(predjit_classic_entry);

void predjit_describe(const struct predjit_prog *prog, struct predjit_info *info)
{
	info->code_size = prog->image.size;
	info->code_address = (unsigned long)prog->code;
	info->entry = 0;
	info->usual_entry = 0;
	info->door = prog->door;
	info->insn_count = prog->insn_count;
	info->frame_size = prog->image.frame_size;
	info->guards = prog->image.guards;
	info->metered_loops = prog->image.metered_loops;
	info->writes_buffer = prog->image.writes_buffer;
	info->compile_memory = prog->image.peak_memory;
	info->compile_ns = prog->compile_ns;
	strscpy_pad(info->name, prog->name, sizeof(info->name));
}
EXPORT_SYMBOL_GPL(predjit_describe);

u32 predjit_unaligned_size(const struct predjit_prog *prog)
{
	return READ_ONCE(prog->unaligned.size);
}
EXPORT_SYMBOL_GPL(predjit_unaligned_size);

int __init pj_programs_init(void)
{
	pj_release_queue = alloc_workqueue("predjit", WQ_UNBOUND, 1);
	return pj_release_queue ? 0 : -ENOMEM;
}

void pj_programs_exit(void)
{
	finish_releases();
	destroy_workqueue(pj_release_queue);
}
