// SPDX-License-Identifier: GPL-2.0
/*
 * On MIPS and ARMv5 a raw program starts with only its usual version. The
 * general one is compiled here, once a buffer turns up that lies elsewhere.
 *
 * The work holds no reference, so it never keeps a program alive: releasing the
 * program cancels it, and by then no handler is left to queue it again. That
 * happens on pj_release_queue, so nothing here may wait for that queue. A full
 * reserve is therefore just a failure, to be tried again later.
 */
#include <linux/mutex.h>
#include <linux/slab.h>

#include "compat.h"
#include "general.h"
#include "machine.h"
#include "reserve.h"

/* The pause before another try doubles from the one to the other. */
#define FIRST_PAUSE	(HZ / 4UL)
#define LONGEST_PAUSE	(300UL * HZ)

struct pj_general {
	struct predjit_prog *prog;
	struct delayed_work work;

	struct mutex lock;		/* for changing what follows */
	struct pj_request request;	/* insns is NULL once no more tries are to come */
	unsigned long pause;		/* 0 until a try has failed */
	void *code;
	u32 size;
};

static int compile(struct pj_general *general)
{
	struct predjit_prog *prog = general->prog;
	struct pj_image image;
	int error;

	/* An earlier try may have shown the size. */
	if (general->size > pj_reserve_free_bytes())
		return -ENOSPC;
	error = pj_compile(&general->request, &image);
	if (error)
		return error;
	general->size = image.size;
	general->code = pj_reserve_alloc(image.size);
	if (!general->code) {
		error = -ENOSPC;
		goto out;
	}

	pj_link(&pj_machine, &image, (unsigned long)general->code);
	/* This ends by interrupting every CPU, so whoever finds an entry needs no barrier. */
	pj_reserve_write(general->code, image.code, image.size);
	for (int i = 0; i < PJ_ALIGNMENTS; i++)
		if (!prog->entries[i])
			WRITE_ONCE(prog->entries[i], general->code + image.entry);
out:
	pj_image_free(&image);
	return error;
}

static void try_to_compile(struct pj_general *general)
{
	const struct bpf_insn *insns;
	int error;

	if (mutex_lock_killable(&general->lock))
		return;
	insns = general->request.insns;
	error = insns ? compile(general) : 0;
	if (error == -ENOSPC || error == -ENOMEM) {
		WRITE_ONCE(general->pause, clamp(2 * general->pause, FIRST_PAUSE, LONGEST_PAUSE));
		/* A packet that came meanwhile has asked with the old pause. */
		if (delayed_work_pending(&general->work))
			mod_delayed_work(system_dfl_wq, &general->work, general->pause);
	} else if (error != -EINTR) {
		/* Done, or refused for good. */
		WRITE_ONCE(general->request.insns, NULL);
		kvfree(insns);
	}
	mutex_unlock(&general->lock);
}

static void compile_in_background(struct work_struct *work)
{
	try_to_compile(container_of(to_delayed_work(work), struct pj_general, work));
}

void pj_general_request(struct pj_general *general)
{
	if (READ_ONCE(general->request.insns))
		queue_delayed_work(system_dfl_wq, &general->work, READ_ONCE(general->pause));
}

void pj_general_compile(struct pj_general *general)
{
	/* Or each of many runs would compile in vain. */
	if (READ_ONCE(general->pause))
		pj_general_request(general);
	else
		try_to_compile(general);
}

/* Whether an atomic operation faults depends on where the buffer lies. */
bool pj_can_run_on_a_copy(const struct pj_request *request)
{
	for (u32 i = 0; i < request->count; i++) {
		u8 code = request->insns[i].code;

		if (BPF_CLASS(code) == BPF_STX && BPF_MODE(code) == BPF_ATOMIC)
			return false;
	}
	return true;
}

int pj_general_postpone(struct predjit_prog *prog, const struct pj_request *request)
{
	struct pj_general *general = kzalloc(sizeof(*general), GFP_KERNEL);

	if (!general)
		return -ENOMEM;
	general->prog = prog;
	INIT_DELAYED_WORK(&general->work, compile_in_background);
	mutex_init(&general->lock);
	general->request = *request;
	general->request.versions = PJ_GENERAL_VERSION;
	general->request.log = NULL;
	general->request.log_size = 0;
	general->request.insns = pj_duplicate(request->insns,
					      request->count * sizeof(*request->insns));
	prog->general = general;
	return general->request.insns ? 0 : -ENOMEM;
}

void pj_general_free(struct pj_general *general)
{
	cancel_delayed_work_sync(&general->work);
	if (general->code)
		pj_reserve_free(general->code, general->size);
	kvfree(general->request.insns);
	kfree(general);
}
