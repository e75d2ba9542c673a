// SPDX-License-Identifier: GPL-2.0
/*
 * Boost: a program that the kernel has loaded runs our code. Only its bpf_func
 * changes. The kernel finds the image to free from that pointer, so we hold a
 * reference to the program until the pointer is back and no CPU is in our code.
 */
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/llist.h>
#include <linux/rcupdate.h>

#include "boost.h"
#include "describe.h"
#include "entry.h"
#include "history.h"
#include "reserve.h"
#include "trampolines.h"
#include "types.h"

#define POLL_PERIOD	HZ
/* Beyond any enum bpf_prog_type, also of a kernel newer than our headers. */
#define TYPE_LIMIT	64

struct boost {
	struct bpf_prog *bpf;
	void *original;
	void *bridge;			/* its tail calls to the kernel's code go here */
	struct bpf_prog *anchor;	/* or NULL; it has a reference to bpf too */
	struct predjit_prog *prog;
	struct pj_report *report;
	struct pj_times times;
	struct list_head node;
	struct llist_node retired;
};

static void release_retired(struct work_struct *work);
static void unboost_abandoned(struct work_struct *work);

static DEFINE_MUTEX(boosts_lock);
static LIST_HEAD(boosts);
static LLIST_HEAD(retired);
static DECLARE_WORK(release_work, release_retired);
static DECLARE_DELAYED_WORK(poll_work, unboost_abandoned);

static struct boost *find_boost(u32 id)
{
	struct boost *boost;

	lockdep_assert_held(&boosts_lock);
	list_for_each_entry(boost, &boosts, node)
		if (boost->bpf->aux->id == id)
			return boost;
	return NULL;
}

static void release_retired(struct work_struct *work)
{
	struct llist_node *batch = llist_del_all(&retired);
	struct boost *boost, *next;

	if (!batch)
		return;
	/* KCM runs socket filters outside RCU, where they can be preempted. */
	synchronize_rcu_tasks();
	synchronize_rcu();
	llist_for_each_entry_safe(boost, next, batch, retired) {
		predjit_free(boost->prog);
		if (boost->anchor)
			bpf_prog_put(boost->anchor);
		bpf_prog_put(boost->bpf);
		kvfree(boost->report);
		kfree(boost);
	}
}

static void set_entry(struct bpf_prog *bpf, void *entry)
{
	struct bpf_prog_aux *aux = bpf->aux;
	u32 i;

	/* libbpf drops all line information unless its addresses start at the entry. */
	for (i = 0; aux->jited_linfo && !aux->func_cnt && i < aux->nr_linfo; i++)
		aux->jited_linfo[i] += entry - (void *)bpf->bpf_func;
	pj_poke_pointer(&bpf->bpf_func, entry);
}

static void restore(struct boost *boost)
{
	set_entry(boost->bpf, boost->original);
	list_del(&boost->node);
	llist_add(&boost->retired, &retired);
	queue_work(pj_release_queue, &release_work);
}

/* Nothing announces that a program's other users have gone. */
static void unboost_abandoned(struct work_struct *work)
{
	struct boost *boost, *next;

	mutex_lock(&boosts_lock);
	list_for_each_entry_safe(boost, next, &boosts, node)
		if (atomic64_read(&boost->bpf->aux->refcnt) == 1 + !!boost->anchor)
			restore(boost);
	if (!list_empty(&boosts))
		schedule_delayed_work(&poll_work, POLL_PERIOD);
	mutex_unlock(&boosts_lock);
}

/* The only exported way from a descriptor to its program wants the type. */
static struct bpf_prog *get_bpf(int fd)
{
	struct bpf_prog *bpf;
	int type = 0;

	do {
		bpf = bpf_prog_get_type_dev(fd, type, true);
	} while (bpf == ERR_PTR(-EINVAL) && ++type < TYPE_LIMIT);
	return bpf;
}

static const char *find_obstacle(const struct bpf_prog *bpf)
{
	if (pj_program_type(bpf->type)->obstacle)
		return pj_program_type(bpf->type)->obstacle;
	if (bpf->aux->offload_requested)
		return "it is offloaded to a device";
	if (bpf->blinding_requested || bpf->blinded)
		return "net.core.bpf_jit_harden blinds its constants, which optimising would undo";
	return pj_entry_obstacle(bpf);
}

static int compile(struct boost *boost, struct predjit_options *options)
{
	struct pj_source source = { .options = options };

	pj_leave_room_for_entry(boost->bpf, &source);
	options->name = boost->bpf->aux->name;
	boost->prog = pj_compile_loaded(boost->bpf, &source, &boost->bridge, &boost->report);
	if (IS_ERR(boost->prog))
		return PTR_ERR(boost->prog);
	if (boost->report)
		return 0;
	predjit_free(boost->prog);
	return -ENOMEM;
}

static int add_boost(struct bpf_prog *bpf, struct predjit_boost *request,
		     struct predjit_options *options)
{
	const char *obstacle;
	struct boost *boost;
	int error;

	if (find_boost(bpf->aux->id))
		return pj_refuse_load(options, -EEXIST, "it is boosted already");
	obstacle = find_obstacle(bpf);
	if (obstacle)
		return pj_refuse_load(options, -EOPNOTSUPP, "%s", obstacle);
	if (pj_has_trampoline(bpf, bpf->bpf_func))
		return pj_refuse_load(options, -EBUSY, "a tracer or an extension is attached to it");

	boost = kzalloc(sizeof(*boost), PJ_GFP);
	if (!boost)
		return -ENOMEM;
	boost->bpf = bpf;
	boost->original = bpf->bpf_func;
	boost->anchor = pj_anchor_trampoline(bpf, request->bpf_fd);
	error = PTR_ERR_OR_ZERO(boost->anchor) ?: compile(boost, options);
	if (error) {
		if (!IS_ERR_OR_NULL(boost->anchor))
			bpf_prog_put(boost->anchor);
		kfree(boost);
		return error;
	}

	boost->prog->bpf_id = bpf->aux->id;
	pj_note_boost(bpf, &boost->times);
	list_add_tail(&boost->node, &boosts);
	set_entry(bpf, pj_make_entry(bpf, boost->prog, &boost->bridge));
	schedule_delayed_work(&poll_work, POLL_PERIOD);
	request->code_size = boost->prog->image.size;
	return 0;
}

int pj_boost(struct predjit_boost *request, struct predjit_options *options)
{
	struct bpf_prog *bpf = get_bpf(request->bpf_fd);
	int error;

	if (IS_ERR(bpf))
		return pj_refuse_load(options, -EBADF, "descriptor %d is not a BPF program",
				      request->bpf_fd);
	request->was_jited = bpf->jited;

	error = mutex_lock_killable(&boosts_lock);
	if (!error) {
		error = pj_check_wanted(bpf, request) ?: add_boost(bpf, request, options);
		if (error)
			pj_note_refusal(bpf, error, options->log);
		mutex_unlock(&boosts_lock);
	}
	if (error)
		bpf_prog_put(bpf);
	return error;
}

int pj_unboost(u32 id)
{
	struct boost *boost;

	if (mutex_lock_killable(&boosts_lock))
		return -EINTR;
	boost = find_boost(id);
	if (boost) {
		pj_note_unboost(boost->bpf, &boost->times, true);
		restore(boost);
	}
	mutex_unlock(&boosts_lock);
	return boost ? 0 : -ENOENT;
}

void pj_unboost_all(void)
{
	struct boost *boost, *next;

	mutex_lock(&boosts_lock);
	list_for_each_entry_safe(boost, next, &boosts, node) {
		pj_note_unboost(boost->bpf, &boost->times, false);
		restore(boost);
	}
	pj_forget_refusals();
	mutex_unlock(&boosts_lock);
}

void pj_boost_exit(void)
{
	pj_unboost_all();
	cancel_delayed_work_sync(&poll_work);
	flush_work(&release_work);
	pj_history_exit();
	pj_tail_calls_exit();
	pj_forget_maps();
}

struct predjit_prog *pj_boost_get_program(u32 id)
{
	struct predjit_prog *prog;
	struct boost *boost;

	if (mutex_lock_killable(&boosts_lock))
		return ERR_PTR(-EINTR);
	boost = find_boost(id);
	prog = boost ? pj_prog_get(boost->prog) : ERR_PTR(-ENOENT);
	mutex_unlock(&boosts_lock);
	return prog;
}

struct predjit_call *pj_boost_list_calls(u32 id, u32 *count)
{
	struct predjit_call *calls;
	struct boost *boost;

	if (mutex_lock_killable(&boosts_lock))
		return ERR_PTR(-EINTR);
	boost = find_boost(id);
	calls = boost ? pj_list_calls(boost->report, count) : ERR_PTR(-ENOENT);
	mutex_unlock(&boosts_lock);
	return calls ?: ERR_PTR(-ENOMEM);
}

u32 *pj_list_targets(int bpf_fd, u32 *count)
{
	struct bpf_prog *bpf = get_bpf(bpf_fd);
	u32 *ids, room;

	if (IS_ERR(bpf))
		return ERR_PTR(-EBADF);
	room = pj_find_targets(bpf->aux, NULL, 0);
	ids = kvcalloc(room, sizeof(*ids), PJ_GFP);
	if (ids)
		*count = min(room, pj_find_targets(bpf->aux, ids, room));
	bpf_prog_put(bpf);
	return ids;
}

void *pj_boost_snapshot(u32 *count)
{
	struct predjit_boosted *entries, *entry;
	struct boost *boost;

	if (mutex_lock_killable(&boosts_lock))
		return NULL;
	*count = 0;
	list_for_each_entry(boost, &boosts, node)
		++*count;

	entries = kvcalloc(*count, sizeof(*entries), PJ_GFP);
	entry = entries;
	list_for_each_entry(boost, &boosts, node) {
		if (!entries)
			break;
		entry->id = boost->bpf->aux->id;
		entry->type = boost->bpf->type;
		entry->was_jited = boost->bpf->jited;
		entry->insn_count = boost->bpf->len;
		entry->code_size = boost->prog->image.size;
		entry->original_size = boost->bpf->jited_len;
		strscpy(entry->name, boost->bpf->aux->name, sizeof(entry->name));
		if (pj_has_trampoline(boost->bpf, boost->original))
			entry->bypass |= PREDJIT_BYPASS_TRAMPOLINE;
		pj_describe_times(boost->bpf, &boost->times, entry);
		entry++;
	}
	mutex_unlock(&boosts_lock);
	return entries;
}
