// SPDX-License-Identifier: GPL-2.0
/*
 * Register allocation: one greedy walk over the blocks in order. A result takes
 * the register that its phi, call or return would like, or else the cheapest
 * free one; if none is free, the value whose next use is furthest gives way.
 * A block starts as its busiest predecessor ended, and the other edges are
 * made to match afterwards.
 */
#include "allocate.h"
#include "passes.h"

#define MAX_HINT_HOPS	4
#define RECENT		8		/* nodes for which a register counts as just freed */
#define LOOP_RESERVE	3		/* registers left for a loop's own values */

/* At a merge, a value used within this distance is worth reloading on other edges. */
#define SOON		12

/* What speaks against a register. */
enum price {
	LOST_IN_CALL	= 8,
	NEEDS_SAVING	= 3,
	MISSES_HINT	= 2,
	WANTED_BY_PHI	= 1,
};

static void hold(struct pj_allocator *ra, struct pj_value *v, unsigned int reg)
{
	ra->holder[reg] = v;
	ra->held |= BIT(reg);
	ra->c->used_regs |= BIT(reg);
	v->reg = reg;
}

static void release(struct pj_allocator *ra, struct pj_value *v)
{
	if (v && v->reg != PJ_NO_REG) {
		ra->holder[v->reg] = NULL;
		ra->held &= ~BIT(v->reg);
		ra->freed_at[v->reg] = ra->position;
		v->reg = PJ_NO_REG;
	}
}

static bool survives_calls(const struct pj_allocator *ra, unsigned int reg)
{
	return ra->c->cpu.callee_saved & BIT(reg);
}

/* What @v feeds counts for more than its own wish, which may be a return's. */
static unsigned int hint_for(const struct pj_value *v)
{
	const struct pj_value *fed = v->feeds;

	for (unsigned int hops = 0; fed && hops < MAX_HINT_HOPS; hops++, fed = fed->feeds) {
		bool is_placed = fed->node->reg != PJ_NO_REG;

		if (is_placed || (fed->hint != PJ_NO_REG && v->hint == PJ_NO_REG))
			return fed->hint;
	}
	return v->hint;
}

static void define(struct pj_allocator *ra, struct pj_value *v, unsigned int reg)
{
	const struct pj_block *b = v->node->block;

	hold(ra, v, reg);
	v->node->reg = reg;
	v->hint = reg;
	/* A loop's phi needs its register again at the end of each turn. */
	if (v->node->op == PJ_PHI && pj_is_header(b))
		ra->wanted_until[reg] = pj_state_of(ra->c->blocks[b->loop->last])->end;
	if (v->feeds && v->feeds->hint == PJ_NO_REG) {
		v->feeds->hint = reg;
		ra->wanted_until[reg] = max(ra->wanted_until[reg], v->feeds->first);
	}
}

static unsigned int price_of(const struct pj_allocator *ra, const struct pj_value *v,
			     unsigned int reg, unsigned int hint)
{
	u32 rested_at = ra->freed_at[reg] + RECENT;
	unsigned int price = 0, tie_break = 0;

	if (v->crosses_call && !survives_calls(ra, reg))
		price += LOST_IN_CALL;
	if (survives_calls(ra, reg) && !(ra->c->used_regs & BIT(reg)))
		price += NEEDS_SAVING;
	if (reg != hint) {
		if (hint != PJ_NO_REG)
			price += MISSES_HINT;
		if (ra->wanted_until[reg] > ra->position)
			price += WANTED_BY_PHI;
		/* An instruction can move into a delay slot only if its register is not in use. */
		if (ra->c->cpu.delay_slots && ra->position < rested_at)
			tie_break = rested_at - ra->position;
	}
	return price * (RECENT + 1) + tie_break;
}

/* The cheapest free register for @v outside @locked, or PJ_NO_REG. */
static unsigned int free_register(const struct pj_allocator *ra, const struct pj_value *v,
				  u32 locked)
{
	const struct pj_cpu *cpu = &ra->c->cpu;
	unsigned int hint = hint_for(v), best = PJ_NO_REG, least = U32_MAX;

	locked |= ra->held;
	for (unsigned int i = 0; i < cpu->register_count && least; i++) {
		unsigned int reg = cpu->registers[i], price;

		if (locked & BIT(reg))
			continue;
		price = price_of(ra, v, reg, hint);
		if (price < least) {
			least = price;
			best = reg;
		}
	}
	return best;
}

/* Evicting a constant, or a value that is spilled anyway, costs no store. */
static u64 dispensability(const struct pj_allocator *ra, const struct pj_value *v, u32 now)
{
	u64 distance = pj_next_use(ra, v) - now + 1ULL;

	return pj_is_const(v->node) || v->reloads ? 2 * distance : distance;
}

static struct pj_value *victim(const struct pj_allocator *ra, u32 locked)
{
	u32 now = ra->position - pj_state_of(ra->c->block)->start;
	struct pj_value *worst = NULL;
	unsigned int reg;

	pj_for_registers(reg, ra->held & ~locked) {
		struct pj_value *v = ra->holder[reg];

		if (!worst || dispensability(ra, v, now) > dispensability(ra, worst, now))
			worst = v;
	}
	return worst;
}

static unsigned int take_register(struct pj_allocator *ra, const struct pj_value *v, u32 locked)
{
	unsigned int reg = free_register(ra, v, locked);

	if (reg != PJ_NO_REG)
		return reg;
	release(ra, victim(ra, locked));
	return free_register(ra, v, locked);
}

static unsigned int register_of(const struct pj_node *n)
{
	const struct pj_value *v = pj_value_of(n);

	return v ? v->reg : PJ_NO_REG;
}

static void move_now(struct pj_allocator *ra, unsigned int to, const struct pj_node *n)
{
	pj_plan_move(ra, to, n, register_of(n));
	pj_make_moves(ra, U32_MAX);
}

/* Steps past @n's uses of its operands. */
static void advance(struct pj_allocator *ra, const struct pj_node *n)
{
	struct pj_node **arg;

	pj_for_args(arg, n) {
		struct pj_value *v = pj_value_of(*arg);

		if (v)
			v->next_use = ra->trace[--ra->trace_size];
	}
}

static bool dies(const struct pj_allocator *ra, const struct pj_node *n)
{
	const struct pj_value *v = pj_value_of(n);

	return v && pj_next_use(ra, v) == PJ_NEVER;
}

static void release_dead_operands(struct pj_allocator *ra, const struct pj_node *n)
{
	struct pj_node **arg;

	pj_for_args(arg, n) {
		if (dies(ra, *arg))
			release(ra, (*arg)->data);
	}
}

/* Returns the registers that now hold @n's operands. */
static u32 load_operands(struct pj_allocator *ra, struct pj_node *n)
{
	struct pj_node **arg;
	u32 locked = 0;

	pj_for_args(arg, n) {
		if (register_of(*arg) != PJ_NO_REG)
			locked |= BIT(register_of(*arg));
	}
	pj_for_args(arg, n) {
		struct pj_value *v = pj_value_of(*arg);
		u8 *reg = &n->arg_reg[arg - n->arg];

		if (!v) {
			/* Only the stack pointer and the zero register's constant still float. */
			*reg = (*arg)->op == PJ_STACK ? ra->c->cpu.stack_pointer : 0;
		} else if (v->reg != PJ_NO_REG) {
			*reg = v->reg;
		} else {
			*reg = take_register(ra, v, locked);
			move_now(ra, *reg, *arg);
			hold(ra, v, *reg);
			locked |= BIT(*reg);
		}
	}
	return locked;
}

/* A conditional move can overwrite either of its values. */
static void choose_tied(struct pj_allocator *ra, struct pj_node *n)
{
	u32 flip = ra->c->backend->forms[n->form].flip;

	if (!flip || !dies(ra, n->arg[1]))
		return;
	if (dies(ra, n->arg[PJ_TIED_ARG]) && n->arg_reg[1] != hint_for(n->data))
		return;
	n->imm ^= flip;
	swap(n->arg[1], n->arg[PJ_TIED_ARG]);
	swap(n->arg_reg[1], n->arg_reg[PJ_TIED_ARG]);
}

static unsigned int result_register(struct pj_allocator *ra, struct pj_node *n, u32 operands)
{
	unsigned int reg;

	if (n->op == PJ_INCOMING)
		return n->imm;
	if (!n->arg[PJ_TIED_ARG]) {
		bool early = n->op == PJ_MACHINE && ra->c->backend->forms[n->form].early;

		release_dead_operands(ra, n);
		return take_register(ra, n->data, early ? operands : 0);
	}
	choose_tied(ra, n);
	reg = n->arg_reg[PJ_TIED_ARG];
	if (!dies(ra, n->arg[PJ_TIED_ARG])) {
		reg = take_register(ra, n->data, operands);
		move_now(ra, reg, n->arg[PJ_TIED_ARG]);
		n->arg_reg[PJ_TIED_ARG] = reg;
	}
	release_dead_operands(ra, n);
	return reg;
}

static void allocate_instruction(struct pj_allocator *ra, struct pj_node *n)
{
	u32 operands = load_operands(ra, n);
	struct pj_value *v = n->data;

	advance(ra, n);
	if (n->traits & PJ_USES_SCRATCH)
		ra->c->used_regs |= BIT(ra->c->cpu.scratch);
	if (!v) {
		release_dead_operands(ra, n);
		return;
	}
	define(ra, v, result_register(ra, n, operands));
	v->scan = ra->scan;
	v->next_use = ra->trace[--ra->trace_size];
	if (dies(ra, n))
		release(ra, v);
}

/* Where the calling convention wants operand @index of the call or exit @n. */
static u32 abi_location(const struct pj_compiler *c, const struct pj_node *n, unsigned int index)
{
	const struct pj_cpu *cpu = &c->cpu;

	if (n->op == PJ_RETURN)
		return cpu->first_result + index;
	if (index < cpu->argument_registers)
		return cpu->first_argument + index;
	index -= cpu->argument_registers;
	return PJ_IN_MEMORY + cpu->linkage_bytes + index * c->word_bits / 8;
}

/* Plans to move what a call would destroy to safe registers. The rest is reloaded later. */
static void evacuate(struct pj_allocator *ra)
{
	unsigned int reg;

	pj_for_registers(reg, ra->held & ~ra->c->cpu.callee_saved) {
		struct pj_value *v = ra->holder[reg];
		unsigned int refuge = PJ_NO_REG;

		if (!pj_is_const(v->node))
			refuge = free_register(ra, v, ~ra->c->cpu.callee_saved);
		release(ra, v);
		if (refuge != PJ_NO_REG) {
			pj_plan_move(ra, refuge, v->node, reg);
			hold(ra, v, refuge);
		}
	}
}

static void allocate_transfer(struct pj_allocator *ra, struct pj_node *n)
{
	struct pj_compiler *c = ra->c;
	struct pj_node **arg;

	c->makes_calls |= n->op == PJ_CALL;
	pj_for_args(arg, n)
		pj_plan_move(ra, abi_location(c, n, arg - n->arg), *arg, register_of(*arg));
	advance(ra, n);
	release_dead_operands(ra, n);
	evacuate(ra);
	pj_make_moves(ra, 0);
}

static const struct pj_edge *busiest_entry(const struct pj_block *b)
{
	const struct pj_edge *e, *best = NULL;

	pj_for_in(e, b) {
		if (!pj_is_back_edge(e) && (!best || e->from->frequency > best->from->frequency))
			best = e;
	}
	return best;
}

/* Is @v in a register on every usual way in? */
static bool arrives_in_register(struct pj_allocator *ra, const struct pj_block *b,
				const struct pj_value *v)
{
	const struct pj_edge *e;

	pj_for_in(e, b) {
		ra->c->work++;
		if (pj_is_back_edge(e) || e->from->cold)
			continue;
		if (pj_register_in(pj_state_of(e->from)->exit, v->node) == PJ_NO_REG)
			return false;
	}
	return true;
}

/* Whatever a loop would evict or move must go before it, or each turn would bring it back. */
static void prepare_loop(struct pj_allocator *ra, const struct pj_block *header)
{
	const struct pj_block_state *state = pj_state_of(header);
	int excess = state->pressure + 1 - ra->c->cpu.register_count;
	unsigned int reg;

	/* What only passes through the loop, and is in memory already, adds no pressure. */
	for (u32 i = 0; i < state->live_count; i++) {
		if (state->live[i].value->reg == PJ_NO_REG && state->live[i].distance >= PJ_FAR)
			excess--;
	}
	pj_for_registers(reg, ra->held) {
		struct pj_value *v = ra->holder[reg];

		if (excess > 0 && pj_next_use(ra, v) >= PJ_FAR) {
			release(ra, v);
			excess--;
		} else if (state->calls && !survives_calls(ra, reg)) {
			release(ra, v);
		}
	}
}

/* Brings in what the loop uses, as far as registers are to spare. */
static void preload(struct pj_allocator *ra, const struct pj_block *header)
{
	const struct pj_block_state *state = pj_state_of(header);
	u32 locked = state->calls ? ~ra->c->cpu.callee_saved : 0;
	int room = ra->c->cpu.register_count - LOOP_RESERVE - hweight32(ra->held);

	for (u32 i = 0; i < state->live_count && room > 0; i++) {
		struct pj_value *v = state->live[i].value;
		unsigned int reg;

		if (v->reg != PJ_NO_REG || state->live[i].distance >= PJ_FAR)
			continue;
		reg = free_register(ra, v, locked);
		if (reg != PJ_NO_REG) {
			hold(ra, v, reg);
			room--;
		}
	}
}

/* The phi stays in memory if all the values in registers are needed sooner. */
static void place_phi(struct pj_allocator *ra, struct pj_value *v)
{
	if (free_register(ra, v, 0) == PJ_NO_REG) {
		struct pj_value *worst = victim(ra, 0);

		if (pj_next_use(ra, worst) <= pj_next_use(ra, v))
			return;
		release(ra, worst);
		/* A phi of the same block then never had a register. */
		if (worst->node->block == v->node->block)
			worst->node->reg = PJ_NO_REG;
	}
	define(ra, v, free_register(ra, v, 0));
}

/* Phis first take the registers in which their values arrive along @main. */
static void allocate_phis(struct pj_allocator *ra, struct pj_block *b, const struct pj_edge *main)
{
	const struct pj_holders *arriving = pj_state_of(main->from)->exit;
	struct pj_node *phi;

	pj_for_phis(phi, b) {
		unsigned int reg = pj_register_in(arriving, pj_value(main, phi));
		struct pj_value *v = phi->data;

		if (reg == PJ_NO_REG || ra->holder[reg])
			continue;
		if (survives_calls(ra, reg) || !v->crosses_call)
			define(ra, v, reg);
	}
	pj_for_phis(phi, b) {
		if (phi->reg == PJ_NO_REG)
			place_phi(ra, phi->data);
	}
}

static void enter_block(struct pj_allocator *ra, struct pj_block *b)
{
	const struct pj_edge *main = busiest_entry(b);
	const struct pj_holders *arriving;
	unsigned int reg, i = 0;

	pj_for_registers(reg, ra->held)
		release(ra, ra->holder[reg]);
	if (!main)
		return;
	arriving = pj_state_of(main->from)->exit;
	pj_for_registers(reg, arriving->held) {
		struct pj_value *v = arriving->values[i++];

		if (pj_next_use(ra, v) == PJ_NEVER)
			continue;
		if (b->in_count == 1 || pj_next_use(ra, v) < SOON || arrives_in_register(ra, b, v))
			hold(ra, v, reg);
	}
	if (pj_is_header(b))
		prepare_loop(ra, b);
	allocate_phis(ra, b, main);
	if (pj_is_header(b))
		preload(ra, b);
}

static bool holds_still(const struct pj_allocator *ra, const struct pj_holders *earlier)
{
	unsigned int reg, i = 0;

	if (!earlier || earlier->held != ra->held)
		return false;
	pj_for_registers(reg, ra->held) {
		if (earlier->values[i++] != ra->holder[reg])
			return false;
	}
	return true;
}

/* What each register holds now. To save memory, that may be the @earlier snapshot. */
static const struct pj_holders *snapshot(struct pj_allocator *ra, const struct pj_holders *earlier)
{
	struct pj_compiler *c = ra->c;
	unsigned int reg, i = 0;
	struct pj_holders *now;

	if (holds_still(ra, earlier))
		return earlier;
	now = pj_alloc(c, &c->scratch, offsetof(struct pj_holders, values[hweight32(ra->held)]));
	now->held = ra->held;
	pj_for_registers(reg, ra->held)
		now->values[i++] = ra->holder[reg];
	return now;
}

static void allocate_block(struct pj_allocator *ra, struct pj_block *b)
{
	struct pj_block_state *state = pj_state_of(b);
	struct pj_node *n;

	pj_scan_block(ra, b);
	pj_seek_end(ra->c, b);
	ra->position = state->start;
	enter_block(ra, b);
	state->entry = snapshot(ra, b->idom ? pj_state_of(b->idom)->exit : NULL);
	pj_for_body(n, b) {
		if (!pj_work(ra->c, 2))
			return;
		ra->position++;
		pj_seek(ra->c, n);
		if (n->op == PJ_CALL || n->op == PJ_RETURN || n->op == PJ_RETRY)
			allocate_transfer(ra, n);
		else
			allocate_instruction(ra, n);
	}
	state->exit = snapshot(ra, state->entry);
}

/* A copy on the way to @user would run in @where. The one that would run most often counts. */
static void suggest(const struct pj_node *value, const struct pj_node *user,
		    const struct pj_block *where)
{
	struct pj_value *v = pj_value_of(value);

	if (v && value != user && (!v->feeds || where->frequency > v->feeds_frequency)) {
		v->feeds = user->data;
		v->feeds_frequency = where->frequency;
	}
}

/* The operands of a call or exit would like to be made where it wants them. */
static void hint_operands(const struct pj_compiler *c, const struct pj_node *n)
{
	struct pj_node **arg;

	pj_for_args(arg, n) {
		u32 location = abi_location(c, n, arg - n->arg);
		struct pj_value *v = pj_value_of(*arg);

		if (v && location < PJ_IN_MEMORY)
			v->hint = location;
	}
}

static void find_hints(struct pj_compiler *c)
{
	struct pj_block *b;
	struct pj_edge *e;
	struct pj_node *n;

	pj_for_blocks(b, c) {
		pj_for_phis(n, b) {
			pj_for_in(e, b)
				suggest(pj_value(e, n), n, e->from);
		}
		pj_for_body(n, b) {
			if (n->op == PJ_MACHINE && n->bits)
				suggest(n->arg[PJ_TIED_ARG], n, b);
			else if (n->op != PJ_MACHINE && !b->cold)
				hint_operands(c, n);
		}
	}
}

void pj_allocate(struct pj_compiler *c)
{
	struct pj_allocator *ra = pj_scratch(c, struct pj_allocator);
	struct pj_block *b;

	c->allocated = true;
	ra->c = c;
	ra->cycle_breaker.last = PJ_NEVER;
	pj_find_liveness(ra);
	find_hints(c);
	pj_for_blocks(b, c)
		allocate_block(ra, b);
	pj_connect_blocks(ra);
	pj_place_spills(ra);
	pj_place_slots(ra);
}
