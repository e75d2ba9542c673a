// SPDX-License-Identifier: GPL-2.0
/*
 * Names for generated code. A module cannot add to kallsyms, so we keep a list of our own
 * for the command, and add lines to an oops, as after a panic nobody is left to ask.
 */
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include <linux/kdebug.h>
#include <linux/notifier.h>
#include <linux/ptrace.h>
#include <linux/uaccess.h>

#include "machine.h"
#include "symbols.h"

enum part { MAIN, UNALIGNED, STUB, PARTS };

/* Enough to show who called, and too few to push the oops off a screen. */
#define MAX_STACK_LINES	6

/* Changing the list takes both locks, and reading it either. */
static DEFINE_MUTEX(programs_lock);
static DEFINE_RAW_SPINLOCK(oops_lock);
static HLIST_HEAD(programs);

void pj_add_symbols(struct predjit_prog *prog)
{
	mutex_lock(&programs_lock);
	raw_spin_lock(&oops_lock);
	hlist_add_head(&prog->symbols, &programs);
	raw_spin_unlock(&oops_lock);
	mutex_unlock(&programs_lock);
}

void pj_remove_symbols(struct predjit_prog *prog)
{
	mutex_lock(&programs_lock);
	raw_spin_lock(&oops_lock);
	hlist_del_init(&prog->symbols);
	raw_spin_unlock(&oops_lock);
	mutex_unlock(&programs_lock);
}

struct pj_symbol pj_main_symbol(struct predjit_prog *prog)
{
	return (struct pj_symbol){ prog, "", prog->code, prog->image.size, prog->origins };
}

/* Returns whether @prog has that part. */
static bool describe_part(struct predjit_prog *prog, enum part part, struct pj_symbol *symbol)
{
	*symbol = pj_main_symbol(prog);
	if (part == UNALIGNED) {
		symbol->suffix = ".unaligned";
		/* The origins are the last of a second image to appear. */
		symbol->origins = smp_load_acquire(&prog->unaligned.origins);
		symbol->code = prog->unaligned.code;
		symbol->size = symbol->origins ? prog->unaligned.size : 0;
	} else if (part == STUB) {
		*symbol = (struct pj_symbol){ prog, ".stub", prog->block, prog->code - prog->block };
	}
	return symbol->size;
}

static bool find_symbol(u64 address, struct pj_symbol *symbol)
{
	struct predjit_prog *prog;

	hlist_for_each_entry(prog, &programs, symbols)
		for (enum part part = MAIN; part < PARTS; part++)
			if (describe_part(prog, part, symbol) &&
			    address - (unsigned long)symbol->code < symbol->size)
				return true;
	return false;
}

struct predjit_prog *pj_get_symbol(u64 address, struct pj_symbol *symbol)
{
	bool found;

	mutex_lock(&programs_lock);
	found = find_symbol(address, symbol) && kref_get_unless_zero(&symbol->prog->refs);
	mutex_unlock(&programs_lock);
	return found ? symbol->prog : ERR_PTR(-ENOENT);
}

static void export_symbol(const struct pj_symbol *symbol, struct predjit_symbol *entry)
{
	entry->address = (unsigned long)symbol->code;
	entry->size = symbol->size;
	entry->door = symbol->prog->door;
	entry->id = symbol->prog->bpf_id;
	snprintf(entry->name, sizeof(entry->name), "%s%s", symbol->prog->name, symbol->suffix);
}

void *pj_symbol_snapshot(u32 *count)
{
	struct predjit_symbol *entries;
	struct predjit_prog *prog;
	struct pj_symbol symbol;
	u32 room = 0;

	*count = 0;
	mutex_lock(&programs_lock);
	hlist_for_each_entry(prog, &programs, symbols)
		room += PARTS;
	entries = kvcalloc(room, sizeof(*entries), PJ_GFP);
	hlist_for_each_entry(prog, &programs, symbols)
		for (enum part part = MAIN; entries && part < PARTS; part++)
			if (kref_read(&prog->refs) && describe_part(prog, part, &symbol))
				export_symbol(&symbol, &entries[(*count)++]);
	mutex_unlock(&programs_lock);
	return entries;
}

/* Returns whether there was a line to print. It shows no address, so it is safe in any log. */
static bool report_address(unsigned long address, bool is_pc)
{
	struct pj_symbol symbol;
	char details[48] = "";
	u32 offset, used = 0;

	if (!find_symbol(address, &symbol))
		return false;
	offset = address - (unsigned long)symbol.code;
	/* A pointer to the entry is no return address. */
	if (!offset && !is_pc)
		return false;
	if (symbol.prog->bpf_id)
		used = scnprintf(details, sizeof(details), ", BPF program %u", symbol.prog->bpf_id);
	if (symbol.origins && symbol.origins[offset / sizeof(u32)] != PREDJIT_NO_INSN)
		scnprintf(details + used, sizeof(details) - used, ", instruction %u",
			  symbol.origins[offset / sizeof(u32)]);
	pr_emerg("%s %*pEhp%s+0x%x/0x%x%s\n", is_pc ? "pc is at" : "the stack holds",
		 (int)strlen(symbol.prog->name), symbol.prog->name, symbol.suffix, offset,
		 symbol.size, details);
	return true;
}

/*
 * No unwinder knows our frames, and the fault may be in a helper. The registers were saved on
 * the stack, so a scan from there finds the link register and then the return addresses.
 */
static void report_stack(struct pt_regs *regs)
{
	unsigned long *word = (unsigned long *)regs, value;
	int lines = 0;

	do {
		if (get_kernel_nofault(value, word))
			return;
		if (value != instruction_pointer(regs))
			lines += report_address(value, false);
		word++;
	} while (lines < MAX_STACK_LINES && !IS_ALIGNED((unsigned long)word, THREAD_SIZE));
}

static int report_oops(struct notifier_block *block, unsigned long event, void *data)
{
	const struct die_args *args = data;

	/* It may be this CPU that holds the lock. */
	if (event != DIE_OOPS || user_mode(args->regs) || raw_spin_is_locked(&oops_lock))
		return NOTIFY_DONE;
	raw_spin_lock(&oops_lock);
	report_address(instruction_pointer(args->regs), true);
	report_stack(args->regs);
	raw_spin_unlock(&oops_lock);
	return NOTIFY_DONE;
}

static struct notifier_block oops_notifier = { .notifier_call = report_oops };

void __init pj_symbols_init(void)
{
	if (PJ_CAN_WATCH_OOPSES)
		register_die_notifier(&oops_notifier);
}

void pj_symbols_exit(void)
{
	if (PJ_CAN_WATCH_OOPSES)
		unregister_die_notifier(&oops_notifier);
}
