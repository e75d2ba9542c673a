// SPDX-License-Identifier: GPL-2.0
/* Keeps what became of each helper call of a boosted program, and puts it in words. */
#include <linux/filter.h>

#include "describe.h"
#include "signatures.h"

struct pj_report {
	u32 count;
	bool pass_ran;
	struct pj_reported_call {
		u32 insn;
		u8 helper;		/* as in its signature */
		u8 outcome;		/* as the compiler left it */
		bool is_kfunc;
	} calls[];
};

static const char *const reasons[] = {
	[PJ_NO_CALL]		= "no run reaches it",
	[PJ_EXPANDED]		= "",
	[PJ_NO_EXPANSION]	= "this helper has no expansion",
	[PJ_UNKNOWN_HELPER]	= "no known helper is at its address",
	[PJ_UNPROVEN]		= "the expansion could not be proven against this kernel's helper",
	[PJ_VARIABLE_MAP]	= "it can be given more than one map",
	[PJ_OTHER_MAP_TYPE]	= "this type of map has no expansion",
	[PJ_VARIABLE_SIZE]	= "its size is neither constant nor known to be small",
	[PJ_TOO_LARGE]		= "its key, value or size is too large",
	[PJ_OTHER_FLAGS]	= "its flags are not constant, or are unusual",
	[PJ_OTHER_ARGUMENTS]	= "its arguments rule out the fast path",
	[PJ_NEEDS_LOCK]		= "it needs one of the kernel's locks",
	[PJ_NO_ROOM]		= "the program would be too large with it",
	[PJ_KERNEL_CALLBACK]	= "its callback stays the kernel's code",
	[PJ_LATER_CALLBACK]	= "its callback may run later, so it stays the kernel's code",
	[PJ_OWN_CALLBACK]	= "its callback is boosted",
	[PJ_INLINED_CALLBACK]	= "",
};

u32 pj_count_helper_calls(const struct bpf_prog *bpf)
{
	u32 count = 0;

	for (u32 pc = 0; pc < bpf->len; pc++)
		count += pj_is_helper_call(&bpf->insnsi[pc]);
	return count;
}

/* After @bpf has been compiled. Returns a report for kvfree(), or NULL. */
struct pj_report *pj_make_report(const struct bpf_prog *bpf, const struct pj_request *request)
{
	const struct pj_boost *boost = request->boost;
	u32 most = pj_count_helper_calls(bpf) + boost->kfunc_call_count;
	struct pj_report *report = kvzalloc(struct_size(report, calls, most), PJ_GFP);

	if (!report)
		return NULL;
	report->pass_ran = !(request->disabled_passes & BIT_ULL(PJ_PASS_HELPERS));
	for (u32 pc = 0; pc < bpf->len; pc++) {
		const struct pj_callee *callee;

		/* Only what became of its callback is worth saying of a kfunc. */
		if (pj_is_kfunc_call(&bpf->insnsi[pc]) && boost->outcomes[pc] >= PJ_KERNEL_CALLBACK)
			report->calls[report->count++] = (struct pj_reported_call){
				pc, BPF_FUNC_unspec, boost->outcomes[pc], true
			};
		if (!pj_is_helper_call(&bpf->insnsi[pc]))
			continue;
		callee = pj_callee_of(boost, (unsigned long)boost->call_base + bpf->insnsi[pc].imm);
		report->calls[report->count++] = (struct pj_reported_call){
			pc, callee ? callee->signature->helper : BPF_FUNC_unspec, boost->outcomes[pc]
		};
	}
	return report;
}

static enum predjit_call_outcome public_outcome(u8 outcome)
{
	if (outcome & PJ_TAKES_SHORTCUT)
		return PREDJIT_CALL_DIRECT;
	if (outcome == PJ_EXPANDED || outcome == PJ_INLINED_CALLBACK)
		return PREDJIT_CALL_EXPANDED;
	return outcome == PJ_NO_CALL ? PREDJIT_CALL_REMOVED : PREDJIT_CALL_KEPT;
}

static void describe_call(const struct pj_report *report, const struct pj_reported_call *call,
			  struct predjit_call *entry)
{
	u8 id = call->helper == PJ_FUNC_find_element ? BPF_FUNC_map_lookup_elem : call->helper;
	const char *reason = reasons[call->outcome & ~PJ_TAKES_SHORTCUT];

	static_assert(ARRAY_SIZE(reasons) == PJ_OUTCOME_COUNT);
	entry->insn = call->insn;
	entry->helper = id < PJ_FUNC_find_element ? id : BPF_FUNC_unspec;
	entry->outcome = report->pass_ran ? public_outcome(call->outcome) : PREDJIT_CALL_KEPT;
	strscpy(entry->name, id ? pj_find_helper(id)->name : call->is_kfunc ? "kfunc" : "",
		sizeof(entry->name));
	strscpy(entry->reason, report->pass_ran ? reason : "the pass 'helpers' is switched off",
		sizeof(entry->reason));
}

/* An array for kvfree(), or NULL. */
struct predjit_call *pj_list_calls(const struct pj_report *report, u32 *count)
{
	struct predjit_call *entries = kvcalloc(report->count, sizeof(*entries), PJ_GFP);

	*count = report->count;
	for (u32 i = 0; entries && i < report->count; i++)
		describe_call(report, &report->calls[i], &entries[i]);
	return entries;
}
