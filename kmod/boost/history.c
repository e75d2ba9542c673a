// SPDX-License-Identifier: GPL-2.0
/*
 * Remembers why a program was refused, that the user has unboosted it, and how long its
 * runs took. The module keeps this, as the service and the user's commands must share it.
 * A module cannot ask whether an id still exists, so each record holds its program.
 */
#include <linux/filter.h>

#include "boost.h"
#include "history.h"
#include "probe.h"

struct record {
	struct list_head node;
	struct bpf_prog *bpf;
	struct pj_times times;
	bool left_alone;
	int error;			/* of the last refusal, or 0 */
	char reason[];
};

static void forget_abandoned(struct work_struct *work);

static DEFINE_MUTEX(records_lock);
static LIST_HEAD(records);
static DECLARE_DELAYED_WORK(poll_work, forget_abandoned);

static struct record *find_record(const struct bpf_prog *bpf)
{
	struct record *record;

	lockdep_assert_held(&records_lock);
	list_for_each_entry(record, &records, node)
		if (record->bpf == bpf)
			return record;
	return NULL;
}

static void forget(struct record *record)
{
	list_del(&record->node);
	bpf_prog_put(record->bpf);
	kfree(record);
}

static void forget_abandoned(struct work_struct *work)
{
	struct record *record, *next;

	mutex_lock(&records_lock);
	list_for_each_entry_safe(record, next, &records, node)
		if (atomic64_read(&record->bpf->aux->refcnt) == 1)
			forget(record);
	if (!list_empty(&records))
		schedule_delayed_work(&poll_work, HZ);
	mutex_unlock(&records_lock);
}

/* The new record keeps all of an old one but its refusal. NULL for lack of memory. */
static struct record *renew_record(struct bpf_prog *bpf, const char *reason)
{
	struct record *old = find_record(bpf), *record;

	record = kzalloc(struct_size(record, reason, strlen(reason) + 1), PJ_GFP);
	if (!record)
		return NULL;
	bpf_prog_inc(bpf);
	record->bpf = bpf;
	memcpy(record->reason, reason, strlen(reason));
	list_add_tail(&record->node, old ? &old->node : &records);
	if (old) {
		record->times = old->times;
		record->left_alone = old->left_alone;
		forget(old);
	}
	schedule_delayed_work(&poll_work, HZ);
	return record;
}

static struct predjit_runs count_runs(const struct bpf_prog *bpf)
{
	struct predjit_runs total = {};
	int cpu;

	for_each_possible_cpu(cpu) {
		const struct bpf_prog_stats *stats = per_cpu_ptr(bpf->stats, cpu);
		unsigned int start;
		u64 count, ns;

		do {
			start = u64_stats_fetch_begin(&stats->syncp);
			count = u64_stats_read(&stats->cnt);
			ns = u64_stats_read(&stats->nsecs);
		} while (u64_stats_fetch_retry(&stats->syncp, start));
		total.count += count;
		total.ns += ns;
	}
	return total;
}

int pj_check_wanted(struct bpf_prog *bpf, const struct predjit_boost *request)
{
	const struct record *record;
	bool left_alone;

	if (pj_is_hidden(bpf))
		return -ENOENT;
	mutex_lock(&records_lock);
	record = find_record(bpf);
	left_alone = record && record->left_alone;
	mutex_unlock(&records_lock);
	return left_alone && request->boost_flags & PREDJIT_BOOST_UNATTENDED ? -ECANCELED : 0;
}

void pj_note_refusal(struct bpf_prog *bpf, int error, const char *reason)
{
	struct record *record;

	/* These say nothing about whether the program can be boosted. */
	if (error == -EEXIST || error == -EINTR || error == -ENOENT || error == -ECANCELED)
		return;
	mutex_lock(&records_lock);
	record = renew_record(bpf, reason);
	if (record)
		record->error = -error;
	mutex_unlock(&records_lock);
}

void pj_note_boost(struct bpf_prog *bpf, struct pj_times *times)
{
	struct predjit_runs now = count_runs(bpf);
	struct record *record;

	mutex_lock(&records_lock);
	record = find_record(bpf);
	*times = record ? record->times : (struct pj_times){};
	if (record)
		forget(record);
	mutex_unlock(&records_lock);

	times->original.count += now.count - times->at_switch.count;
	times->original.ns += now.ns - times->at_switch.ns;
	times->at_switch = now;
}

void pj_note_unboost(struct bpf_prog *bpf, const struct pj_times *times, bool by_id)
{
	struct predjit_runs now = count_runs(bpf);
	struct record *record;

	if (!by_id && !now.count)
		return;
	mutex_lock(&records_lock);
	record = renew_record(bpf, "");
	if (record) {
		record->times = (struct pj_times){ times->original, now };
		record->left_alone = by_id;
	}
	mutex_unlock(&records_lock);
}

void pj_describe_times(const struct bpf_prog *bpf, const struct pj_times *times,
		       struct predjit_boosted *entry)
{
	entry->before = times->original;
	entry->since = count_runs(bpf);
	entry->since.count -= times->at_switch.count;
	entry->since.ns -= times->at_switch.ns;
}

void *pj_refusal_snapshot(u32 *count)
{
	struct predjit_refusal *entries, *entry;
	const struct record *record;

	*count = 0;
	mutex_lock(&records_lock);
	list_for_each_entry(record, &records, node)
		*count += !!record->error;

	entries = kvcalloc(*count, sizeof(*entries), PJ_GFP);
	entry = entries;
	list_for_each_entry(record, &records, node) {
		if (!entries || !record->error)
			continue;
		entry->id = record->bpf->aux->id;
		entry->type = record->bpf->type;
		entry->was_jited = record->bpf->jited;
		entry->error = record->error;
		strscpy(entry->name, record->bpf->aux->name, sizeof(entry->name));
		strscpy(entry->reason, record->reason, sizeof(entry->reason));
		entry++;
	}
	mutex_unlock(&records_lock);
	return entries;
}

void pj_forget_refusals(void)
{
	struct record *record, *next;

	mutex_lock(&records_lock);
	list_for_each_entry_safe(record, next, &records, node) {
		record->error = 0;
		if (!record->left_alone && !record->times.at_switch.count)
			forget(record);
	}
	mutex_unlock(&records_lock);
}

void pj_history_exit(void)
{
	struct record *record, *next;

	cancel_delayed_work_sync(&poll_work);
	list_for_each_entry_safe(record, next, &records, node)
		forget(record);
}
