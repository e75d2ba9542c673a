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
#define RECENT		8		/* nodes */

/* At a merge, a value used within this distance is worth reloading on other edges. */
#define SOON		12

static void hold(struct pj_allocator *ra, struct pj_value *v, unsigned int reg)
{
	ra->holder[reg] = v;
	ra->c->used_regs |= BIT(reg);
	v->reg = reg;
}

static void release(struct pj_allocator *ra, struct pj_value *v)
{
	if (v && v->reg != PJ_NO_REG) {
		ra->holder[v->reg] = NULL;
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
		if (fed->node->reg != PJ_NO_REG || (fed->hint != PJ_NO_REG && v->hint == PJ_NO_REG))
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
	if (v->node->op == PJ_PHI && pj_is_header(b))
		ra->wanted_until[reg] = pj_state_of(ra->c->blocks[b->loop->last])->end;
	if (v->feeds && v->feeds->hint == PJ_NO_REG) {
		v->feeds->hint = reg;
		ra->wanted_until[reg] = max(ra->wanted_until[reg], v->feeds->first);
	}
}

/* The cheapest free register for @v outside @locked, or PJ_NO_REG. */
static unsigned int free_register(const struct pj_allocator *ra, const struct pj_value *v,
				  u32 locked)
{
	const struct pj_compiler *c = ra->c;
	unsigned int hint = hint_for(v), best = PJ_NO_REG, least = U32_MAX;

	for (unsigned int i = 0; i < c->cpu.register_count && least; i++) {
		unsigned int reg = c->cpu.registers[i], price = 0;

		if (ra->holder[reg] || locked & BIT(reg))
			continue;
		if (v->crosses_call && !survives_calls(ra, reg))
			price += 8;
		if (survives_calls(ra, reg) && !(c->used_regs & BIT(reg)))
			price += 3;
		if (reg != hint && hint != PJ_NO_REG)
			price += 2;
		if (reg != hint && ra->wanted_until[reg] > ra->position)
			price += 1;
		/* An instruction can move into a delay slot only if its register is not in use. */
		price *= RECENT + 1;
		if (c->cpu.delay_slots && reg != hint && ra->position < ra->freed_at[reg] + RECENT)
			price += ra->freed_at[reg] + RECENT - ra->position;
		if (price < least) {
			least = price;
			best = reg;
		}
	}
	return best;
}

/* A constant is cheaper to make again than a value is to store and load. */
static u64 dispensability(const struct pj_allocator *ra, const struct pj_value *v, u32 now)
{
	u64 distance = pj_next_use(ra, v) - now + 1ULL;

	return pj_is_const(v->node) || v->reloads ? 2 * distance : distance;
}

static struct pj_value *victim(const struct pj_allocator *ra, u32 locked)
{
	u32 now = ra->position - pj_state_of(ra->c->block)->start;
	struct pj_value *worst = NULL;

	for (unsigned int reg = 0; reg < PJ_REGISTERS; reg++) {
		struct pj_value *v = ra->holder[reg];

		if (v && !(locked & BIT(reg)) &&
		    (!worst || dispensability(ra, v, now) > dispensability(ra, worst, now)))
			worst = v;
	}
	return worst;
}

static unsigned int take_register(struct pj_allocator *ra, const struct pj_value *v, u32 locked)
{
	if (free_register(ra, v, locked) == PJ_NO_REG)
		release(ra, victim(ra, locked));
	return free_register(ra, v, locked);
}

static unsigned int register_of(const struct pj_node *n)
{
	return pj_value_of(n) ? pj_value_of(n)->reg : PJ_NO_REG;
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
		if (pj_value_of(*arg))
			pj_value_of(*arg)->next_use = ra->trace[--ra->trace_size];
	}
}

static bool dies(const struct pj_allocator *ra, const struct pj_node *n)
{
	return n && pj_value_of(n) && pj_next_use(ra, n->data) == PJ_NEVER;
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

	pj_for_args(arg, n)
		locked |= register_of(*arg) != PJ_NO_REG ? BIT(register_of(*arg)) : 0;
	pj_for_args(arg, n) {
		struct pj_value *v = pj_value_of(*arg);
		unsigned int reg = (*arg)->op == PJ_STACK ? ra->c->cpu.stack_pointer : 0;

		if (v && v->reg == PJ_NO_REG) {
			reg = take_register(ra, v, locked);
			move_now(ra, reg, *arg);
			hold(ra, v, reg);
			locked |= BIT(reg);
		}
		n->arg_reg[arg - n->arg] = v ? v->reg : reg;
	}
	return locked;
}

/* A conditional move can overwrite either of its values. */
static void choose_tied(struct pj_allocator *ra, struct pj_node *n)
{
	u32 flip = ra->c->backend->forms[n->form].flip;

	if (!flip || !dies(ra, n->arg[1]) ||
	    (dies(ra, n->arg[PJ_TIED_ARG]) && n->arg_reg[1] != hint_for(n->data)))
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
		release_dead_operands(ra, n);
		return take_register(ra, n->data, n->op == PJ_MACHINE &&
				     ra->c->backend->forms[n->form].early ? operands : 0);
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
static u32 fixed_location(const struct pj_compiler *c, const struct pj_node *n, unsigned int index)
{
	const struct pj_cpu *cpu = &c->cpu;

	if (n->op == PJ_RETURN)
		return cpu->first_result + index;
	if (index < cpu->argument_registers)
		return cpu->first_argument + index;
	return PJ_IN_MEMORY + cpu->linkage_bytes +
	       (index - cpu->argument_registers) * c->word_bits / 8;
}

static void allocate_transfer(struct pj_allocator *ra, struct pj_node *n)
{
	struct pj_compiler *c = ra->c;
	struct pj_node **arg;

	c->makes_calls |= n->op == PJ_CALL;
	pj_for_args(arg, n)
		pj_plan_move(ra, fixed_location(c, n, arg - n->arg), *arg, register_of(*arg));
	advance(ra, n);
	release_dead_operands(ra, n);
	for (unsigned int reg = 0; reg < PJ_REGISTERS; reg++) {
		struct pj_value *v = ra->holder[reg];
		unsigned int refuge;

		if (!v || survives_calls(ra, reg))
			continue;
		refuge = pj_is_const(v->node) ? PJ_NO_REG :
						free_register(ra, v, ~c->cpu.callee_saved);
		release(ra, v);
		if (refuge != PJ_NO_REG) {
			pj_plan_move(ra, refuge, v->node, reg);
			hold(ra, v, refuge);
		}
	}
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
				const struct pj_value *v, unsigned int reg)
{
	const struct pj_edge *e;

	pj_for_in(e, b) {
		struct pj_value **exit = pj_state_of(e->from)->exit;

		ra->c->work++;
		if (!pj_is_back_edge(e) && !e->from->cold && exit[reg] != v &&
		    pj_register_in(exit, v->node) == PJ_NO_REG)
			return false;
	}
	return true;
}

/* Whatever a loop would evict or move must go before it, or each turn would bring it back. */
static void prepare_loop(struct pj_allocator *ra, const struct pj_block *header)
{
	const struct pj_block_state *state = pj_state_of(header);
	int excess = state->pressure + 1 - ra->c->cpu.register_count;

	for (u32 i = 0; i < state->live_count; i++)
		excess -= state->live[i].value->reg == PJ_NO_REG &&
			  state->live[i].distance >= PJ_FAR;
	for (unsigned int reg = 0; reg < PJ_REGISTERS; reg++) {
		struct pj_value *v = ra->holder[reg];

		if (v && pj_next_use(ra, v) >= PJ_FAR && excess-- > 0)
			release(ra, v);
		else if (v && state->calls && !survives_calls(ra, reg))
			release(ra, v);
	}
}

/* Brings in what the loop uses, as far as registers are to spare. */
static void preload(struct pj_allocator *ra, const struct pj_block *header)
{
	const struct pj_block_state *state = pj_state_of(header);
	u32 locked = state->calls ? ~ra->c->cpu.callee_saved : 0;
	int room = ra->c->cpu.register_count - 3;

	for (unsigned int reg = 0; reg < PJ_REGISTERS; reg++)
		room -= !!ra->holder[reg];
	for (u32 i = 0; i < state->live_count && room > 0; i++) {
		struct pj_value *v = state->live[i].value;

		if (v->reg == PJ_NO_REG && state->live[i].distance < PJ_FAR &&
		    free_register(ra, v, locked) != PJ_NO_REG) {
			hold(ra, v, free_register(ra, v, locked));
			room--;
		}
	}
}

static void allocate_phis(struct pj_allocator *ra, struct pj_block *b, const struct pj_edge *main)
{
	struct pj_node *phi;

	pj_for_phis(phi, b) {
		unsigned int reg = pj_register_in(pj_state_of(main->from)->exit,
						  pj_value(main, phi));

		if (reg != PJ_NO_REG && !ra->holder[reg] &&
		    (survives_calls(ra, reg) || !pj_value_of(phi)->crosses_call))
			define(ra, phi->data, reg);
	}
	pj_for_phis(phi, b) {
		struct pj_value *v = phi->data, *worst;

		if (phi->reg != PJ_NO_REG)
			continue;
		if (free_register(ra, v, 0) == PJ_NO_REG) {
			worst = victim(ra, 0);
			if (pj_next_use(ra, worst) <= pj_next_use(ra, v))
				continue;
			release(ra, worst);
			if (worst->node->block == b)
				worst->node->reg = PJ_NO_REG;
		}
		define(ra, v, free_register(ra, v, 0));
	}
}

static void enter_block(struct pj_allocator *ra, struct pj_block *b)
{
	const struct pj_edge *main = busiest_entry(b);

	for (unsigned int reg = 0; reg < PJ_REGISTERS; reg++)
		release(ra, ra->holder[reg]);
	if (!main)
		return;
	for (unsigned int reg = 0; reg < PJ_REGISTERS; reg++) {
		struct pj_value *v = pj_state_of(main->from)->exit[reg];

		if (v && pj_next_use(ra, v) != PJ_NEVER &&
		    (b->in_count == 1 || pj_next_use(ra, v) < SOON ||
		     arrives_in_register(ra, b, v, reg)))
			hold(ra, v, reg);
	}
	if (pj_is_header(b))
		prepare_loop(ra, b);
	allocate_phis(ra, b, main);
	if (pj_is_header(b))
		preload(ra, b);
}

static struct pj_value **snapshot(struct pj_allocator *ra, struct pj_value **earlier)
{
	if (earlier && !memcmp(earlier, ra->holder, sizeof(ra->holder)))
		return earlier;
	return memcpy(pj_alloc(ra->c, &ra->c->scratch, sizeof(ra->holder)), ra->holder,
		      sizeof(ra->holder));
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
	struct pj_value *v = value ? pj_value_of(value) : NULL;

	if (v && value != user && (!v->feeds || where->frequency > v->feeds_often)) {
		v->feeds = user->data;
		v->feeds_often = where->frequency;
	}
}

static void find_hints(struct pj_compiler *c)
{
	struct pj_node *n, **arg;
	struct pj_block *b;
	struct pj_edge *e;

	pj_for_blocks(b, c) {
		pj_for_phis(n, b) {
			pj_for_in(e, b)
				suggest(pj_value(e, n), n, e->from);
		}
		pj_for_body(n, b) {
			if (n->op == PJ_MACHINE && n->bits)
				suggest(n->arg[PJ_TIED_ARG], n, b);
			if (n->op == PJ_MACHINE || b->cold)
				continue;
			pj_for_args(arg, n) {
				if (pj_value_of(*arg) &&
				    fixed_location(c, n, arg - n->arg) < PJ_IN_MEMORY)
					pj_value_of(*arg)->hint = fixed_location(c, n,
										 arg - n->arg);
			}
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
}
