// SPDX-License-Identifier: GPL-2.0
/*
 * Register allocation: one greedy walk over the blocks in order. A result takes
 * the register that its phi, call or return prefers, or else the cheapest free
 * one; if none is free, the value whose next use is furthest is evicted. A block
 * starts with the assignment of its most frequent predecessor, and the other
 * edges get moves afterwards.
 *
 * Needs SSA with placed constants, in which only merges have phis. Leaves
 * physical registers in every instruction, the copies, spills and reloads that
 * those need, and f->used_regs and f->frame_bytes complete.
 */
#include "allocate.h"
#include "passes.h"

#define MAX_HINT_HOPS	4
#define RECENT		8		/* instructions for which a register counts as just freed */
#define LOOP_RESERVE	3		/* registers left for a loop's own values */

/* At a merge, a value used within this distance is worth reloading on other edges. */
#define SOON		12

/* The costs of choosing a register. One that was just freed costs up to RECENT more. */
enum penalty {
	WANTED_BY_PHI	= RECENT + 1,
	MISSES_HINT	= 2 * WANTED_BY_PHI,
	NEEDS_SAVING	= 3 * WANTED_BY_PHI,
	LOST_IN_CALL	= 8 * WANTED_BY_PHI,
};

static void assign(struct pj_allocator *ra, struct pj_vreg *v, unsigned int reg)
{
	ra->now.in[reg] = v;
	ra->now.occupied |= BIT(reg);
	ra->f->used_regs |= BIT(reg);
	v->reg = reg;
}

static void release(struct pj_allocator *ra, struct pj_vreg *v)
{
	unsigned int reg = v->reg;

	if (reg != PJ_NO_REG) {
		ra->now.in[reg] = NULL;
		ra->now.occupied &= ~BIT(reg);
		ra->freed_at[reg] = ra->position;
		v->reg = PJ_NO_REG;
	}
}

/* The register that @v prefers. A partner that already has one overrides @v's own hint. */
static unsigned int hint_for(const struct pj_vreg *v)
{
	const struct pj_vreg *next = v->partner;

	for (unsigned int hops = 0; next && hops < MAX_HINT_HOPS; hops++, next = next->partner) {
		bool is_placed = next->def->result_reg != PJ_NO_REG;

		if (is_placed || (next->hint != PJ_NO_REG && v->hint == PJ_NO_REG))
			return next->hint;
	}
	return v->hint;
}

static void define(struct pj_allocator *ra, struct pj_vreg *v, unsigned int reg)
{
	const struct pj_mblock *b = v->def->block;

	assign(ra, v, reg);
	v->def->result_reg = reg;
	v->hint = reg;
	/* A loop's phi needs its register again at the end of each iteration. */
	if (v->def->opcode == PJ_M_PHI && b->loop == b)
		ra->wanted_until[reg] = ra->blocks[b->loop_end->id].end;
	if (v->partner && v->partner->hint == PJ_NO_REG) {
		v->partner->hint = reg;
		ra->wanted_until[reg] = max(ra->wanted_until[reg], v->partner->position);
	}
}

/* The cheapest register in @free, which is not empty. Its cost is added to *@penalty. */
static unsigned int least_contended(const struct pj_allocator *ra, u32 free, u32 *penalty)
{
	/* Reusing a register at once adds a dependence, which can leave a delay slot empty. */
	u32 cooldown = ra->cpu->delay_slots ? RECENT : 0, least = U32_MAX;
	unsigned int best = PJ_NO_REG;

	for (const u8 *reg = ra->cpu->registers; free && least; reg++) {
		u32 cost = 0, ready_at;

		if (!(free & BIT(*reg)))
			continue;
		free &= ~BIT(*reg);
		ready_at = ra->freed_at[*reg] + cooldown;
		if (ra->wanted_until[*reg] > ra->position)
			cost = WANTED_BY_PHI;
		if (ready_at > ra->position)
			cost += ready_at - ra->position;
		if (cost < least) {
			least = cost;
			best = *reg;
		}
	}
	*penalty += least;
	return best;
}

/* If some of @free lie outside @bad, returns those. Otherwise it adds @cost to *@penalty. */
static u32 avoid(u32 free, u32 bad, u32 cost, u32 *penalty)
{
	if (free & ~bad)
		return free & ~bad;
	*penalty += cost;
	return free;
}

/* The free register outside @locked with the least penalty for @v, or PJ_NO_REG. */
static unsigned int free_register(const struct pj_allocator *ra, const struct pj_vreg *v,
				  u32 locked)
{
	u32 free = ra->allocatable & ~ra->now.occupied & ~locked;
	u32 lost = v->crosses_call ? ~ra->cpu->callee_saved : 0;
	u32 unsaved = ra->cpu->callee_saved & ~ra->f->used_regs;
	u32 hint_penalty = U32_MAX, penalty = MISSES_HINT;
	unsigned int hint = hint_for(v), best;

	if (!free)
		return PJ_NO_REG;
	if (hint != PJ_NO_REG && free & BIT(hint)) {
		hint_penalty = (lost & BIT(hint) ? LOST_IN_CALL : 0) +
			       (unsaved & BIT(hint) ? NEEDS_SAVING : 0);
		if (!hint_penalty)
			return hint;
	}
	free = avoid(free, lost, LOST_IN_CALL, &penalty);
	free = avoid(free, unsaved, NEEDS_SAVING, &penalty);
	best = least_contended(ra, free, &penalty);
	return hint_penalty <= penalty ? hint : best;
}

/* The value outside @locked that is best evicted. */
static struct pj_vreg *victim(const struct pj_allocator *ra, u32 locked)
{
	u32 now = ra->position - ra->blocks[ra->f->block->id].start;
	struct pj_vreg *best = NULL;
	u64 furthest = 0;

	pj_for_registers(reg, ra->now.occupied & ~locked) {
		struct pj_vreg *v = ra->now.in[reg];
		u64 distance = pj_next_use(ra, v) - now + 1ULL;

		/* Evicting a constant, or a value that is spilled anyway, costs no store. */
		if (pj_is_constant_vreg(v) || v->reloads)
			distance *= 2;
		if (distance > furthest) {
			furthest = distance;
			best = v;
		}
	}
	return best;
}

static unsigned int take_register(struct pj_allocator *ra, const struct pj_vreg *v, u32 locked)
{
	if (!(ra->allocatable & ~ra->now.occupied & ~locked))
		release(ra, victim(ra, locked));
	return free_register(ra, v, locked);
}

static void move_now(struct pj_allocator *ra, struct pj_minsn *before, unsigned int to,
		     struct pj_vreg *v)
{
	pj_set_cursor(ra->f, before->block, before);
	pj_plan_move(ra, to, v, v->reg);
	pj_make_moves(ra, U32_MAX);
}

/* Updates the next uses of the operands of @insn. Returns the registers of those that die. */
static u32 consume_uses(struct pj_allocator *ra, const struct pj_minsn *insn)
{
	u32 dying = 0;

	for (unsigned int i = 0; i < insn->argc; i++) {
		struct pj_vreg *v = &ra->vregs[insn->arg[i]];

		if (!v->allocated)
			continue;
		v->next_use = *ra->next_use++;
		if (v->next_use == PJ_NEVER && v->reg != PJ_NO_REG)
			dying |= BIT(v->reg);
	}
	return dying;
}

static void release_all(struct pj_allocator *ra, u32 registers)
{
	pj_for_registers(reg, registers)
		release(ra, ra->now.in[reg]);
}

/* Returns the registers that now hold the operands of @insn. */
static u32 load_operands(struct pj_allocator *ra, struct pj_minsn *insn)
{
	u32 locked = 0, missing = 0;

	for (unsigned int i = 0; i < insn->argc; i++) {
		insn->reg[i] = ra->vregs[insn->arg[i]].reg;
		if (insn->reg[i] != PJ_NO_REG)
			locked |= BIT(insn->reg[i]);
		else if (insn->arg[i])
			missing |= BIT(i);
	}
	for (unsigned int i = 0; missing >> i; i++) {
		struct pj_vreg *v = &ra->vregs[insn->arg[i]];

		if (insn->arg[i] && v->reg == PJ_NO_REG) {
			unsigned int reg = take_register(ra, v, locked);

			move_now(ra, insn, reg, v);
			assign(ra, v, reg);
			locked |= BIT(reg);
		}
		insn->reg[i] = v->reg;
	}
	return locked;
}

/* A conditional move can overwrite either of its values. Prefers one that dies here. */
static void choose_tied(struct pj_minsn *insn, const struct pj_vreg *result, u32 dying)
{
	if (!(insn->traits & PJ_REVERSIBLE) || !(dying & BIT(insn->reg[0])))
		return;
	if (dying & BIT(insn->reg[PJ_TIED_ARG]) && insn->reg[0] != hint_for(result))
		return;
	insn->cond = pj_invert(insn->cond);
	swap(insn->arg[0], insn->arg[PJ_TIED_ARG]);
	swap(insn->reg[0], insn->reg[PJ_TIED_ARG]);
}

static unsigned int result_register(struct pj_allocator *ra, struct pj_minsn *insn, u32 operands,
				    u32 dying)
{
	struct pj_vreg *v = &ra->vregs[insn->result];

	if (insn->opcode == PJ_M_INCOMING)
		return insn->k.imm;
	if (insn->argc <= PJ_TIED_ARG) {
		release_all(ra, dying);
		return take_register(ra, v, insn->traits & PJ_EARLY_CLOBBER ? operands : 0);
	}
	choose_tied(insn, v, dying);
	if (!(dying & BIT(insn->reg[PJ_TIED_ARG]))) {
		insn->reg[PJ_TIED_ARG] = take_register(ra, v, operands);
		move_now(ra, insn, insn->reg[PJ_TIED_ARG], &ra->vregs[insn->arg[PJ_TIED_ARG]]);
	}
	release_all(ra, dying);
	return insn->reg[PJ_TIED_ARG];
}

static void allocate_instruction(struct pj_allocator *ra, struct pj_minsn *insn)
{
	u32 operands = load_operands(ra, insn), dying = consume_uses(ra, insn);
	struct pj_vreg *v = &ra->vregs[insn->result];

	if (insn->writes & PJ_SCRATCH)
		ra->f->used_regs |= BIT(ra->cpu->scratch);
	if (!insn->result) {
		release_all(ra, dying);
		return;
	}
	define(ra, v, result_register(ra, insn, operands, dying));
	pj_set_next_use(ra, v, *ra->next_use++);
	if (v->next_use == PJ_NEVER)
		release(ra, v);
}

/* Where the calling convention wants operand @index of a call or return. */
static u32 abi_location(const struct pj_allocator *ra, const struct pj_minsn *insn,
			unsigned int index)
{
	const struct pj_cpu *cpu = ra->cpu;

	if (insn->opcode == PJ_M_RETURN)
		return cpu->first_result + index;
	if (pj_is_indirect(ra->f, insn) && index == insn->argc - 1)
		return cpu->call_register;
	if (index < cpu->argument_registers)
		return cpu->first_argument + index;
	index -= cpu->argument_registers;
	return PJ_IN_MEMORY + cpu->linkage_bytes + index * cpu->word_bytes;
}

/* Plans to move live values into callee-saved registers. Those that get none are evicted. */
static void save_across_call(struct pj_allocator *ra)
{
	pj_for_registers(reg, ra->now.occupied & ~ra->cpu->callee_saved) {
		struct pj_vreg *v = ra->now.in[reg];
		unsigned int safe = PJ_NO_REG;

		if (!pj_is_constant_vreg(v) && !ra->f->block->cold)
			safe = free_register(ra, v, ~ra->cpu->callee_saved);
		release(ra, v);
		if (safe != PJ_NO_REG) {
			pj_plan_move(ra, safe, v, reg);
			assign(ra, v, safe);
		}
	}
}

static void allocate_call_or_return(struct pj_allocator *ra, struct pj_minsn *insn)
{
	pj_set_cursor(ra->f, insn->block, insn);
	for (unsigned int i = 0; i < insn->argc; i++) {
		struct pj_vreg *v = &ra->vregs[insn->arg[i]];

		if (insn->arg[i])
			pj_plan_move(ra, abi_location(ra, insn, i), v, v->reg);
	}
	if (pj_is_indirect(ra->f, insn))
		insn->reg[0] = ra->cpu->call_register;
	release_all(ra, consume_uses(ra, insn));
	save_across_call(ra);
	pj_make_moves(ra, 0);
}

static const struct pj_medge *hottest_in_edge(const struct pj_mblock *b)
{
	const struct pj_medge *best = NULL;
	u32 highest = 0;

	if (b->in_count <= 1)
		return b->in;
	pj_for_in(e, b) {
		if (!pj_goes_back(e) && (!best || pj_edge_frequency(e) >= highest)) {
			best = e;
			highest = pj_edge_frequency(e);
		}
	}
	return best;
}

/* Is @v in some register on every forward edge into @b, apart from cold ones? */
static bool arrives_in_register(struct pj_allocator *ra, const struct pj_mblock *b,
				const struct pj_vreg *v)
{
	pj_for_in(e, b) {
		const struct pj_assignment *exit = ra->blocks[e->from->id].exit;

		if (pj_goes_back(e) || e->from->cold || exit->in[v->reg] == v)
			continue;
		if (pj_register_in(exit, v) == PJ_NO_REG)
			return false;
	}
	return true;
}

/* Evicts before a loop what the loop would evict, so that its back edge needs no reload. */
static void prepare_loop(struct pj_allocator *ra, const struct pj_block_state *header)
{
	int excess = header->pressure + 1 - ra->cpu->register_count;

	/* A spilled value that the loop does not use adds no pressure. */
	for (u32 i = 0; i < header->live_count; i++) {
		if (header->live[i].vreg->reg == PJ_NO_REG && header->live[i].distance >= PJ_FAR)
			excess--;
	}
	pj_for_registers(reg, ra->now.occupied) {
		struct pj_vreg *v = ra->now.in[reg];

		if (excess > 0 && pj_next_use(ra, v) >= PJ_FAR) {
			release(ra, v);
			excess--;
		} else if (header->calls && !(ra->cpu->callee_saved & BIT(reg))) {
			release(ra, v);
		}
	}
}

/* Reloads before a loop the values that it uses, while there are spare registers. */
static void preload(struct pj_allocator *ra, const struct pj_block_state *header)
{
	u32 locked = header->calls ? ~ra->cpu->callee_saved : 0;
	int room = ra->cpu->register_count - LOOP_RESERVE - hweight32(ra->now.occupied);

	for (u32 i = 0; i < header->live_count && room > 0; i++) {
		struct pj_vreg *v = header->live[i].vreg;
		unsigned int reg;

		if (v->reg != PJ_NO_REG || header->live[i].distance >= PJ_FAR)
			continue;
		reg = free_register(ra, v, locked);
		if (reg != PJ_NO_REG) {
			assign(ra, v, reg);
			room--;
		}
	}
}

/* The phi stays in memory if all the values in registers are needed sooner. */
static void place_phi(struct pj_allocator *ra, struct pj_vreg *v)
{
	if (ra->now.occupied == ra->allocatable) {
		struct pj_vreg *evicted = victim(ra, 0);

		if (pj_next_use(ra, evicted) <= pj_next_use(ra, v))
			return;
		release(ra, evicted);
		/* An evicted phi of the same block starts in memory instead. */
		if (evicted->def->block == v->def->block)
			evicted->def->result_reg = PJ_NO_REG;
	}
	define(ra, v, free_register(ra, v, 0));
}

/* Phis first take the registers in which their operands arrive along @hot. */
static void allocate_phis(struct pj_allocator *ra, const struct pj_medge *hot)
{
	const struct pj_assignment *arriving = ra->blocks[hot->from->id].exit;

	pj_for_mphis(phi, hot->to) {
		unsigned int reg = pj_register_in(arriving, pj_phi_arg(ra, hot, phi));
		struct pj_vreg *v = &ra->vregs[phi->result];

		pj_set_next_use(ra, v, v->first_use);
		if (reg == PJ_NO_REG || !(ra->allocatable & ~ra->now.occupied & BIT(reg)))
			continue;
		if (ra->cpu->callee_saved & BIT(reg) || !v->crosses_call)
			define(ra, v, reg);
	}
	pj_for_mphis(phi, hot->to) {
		if (phi->result_reg == PJ_NO_REG)
			place_phi(ra, &ra->vregs[phi->result]);
	}
}

static const struct pj_assignment *snapshot(struct pj_allocator *ra)
{
	return memcpy(pj_scratch(ra->f->c, struct pj_assignment), &ra->now, sizeof(ra->now));
}

static void restore(struct pj_allocator *ra, const struct pj_assignment *earlier)
{
	pj_for_registers(reg, ra->now.occupied) {
		if (ra->now.in[reg] != earlier->in[reg])
			release(ra, ra->now.in[reg]);
	}
	pj_for_registers(reg, earlier->occupied & ~ra->now.occupied)
		assign(ra, earlier->in[reg], reg);
}

/* Sets up the registers for the block that @hot enters, and returns what they hold. */
static const struct pj_assignment *enter_block(struct pj_allocator *ra, const struct pj_medge *hot)
{
	const struct pj_mblock *b = hot->to;
	const struct pj_assignment *arriving = ra->blocks[hot->from->id].exit;

	if (hot->from != b->prev)
		restore(ra, arriving);
	pj_for_registers(reg, ra->now.occupied) {
		struct pj_vreg *v = ra->now.in[reg];
		u32 distance = pj_next_use(ra, v);

		if (distance == PJ_NEVER ||
		    (b->in_count > 1 && distance >= SOON && !arrives_in_register(ra, b, v)))
			release(ra, v);
	}
	if (b->in_count == 1)
		return arriving;
	if (b->loop == b)
		prepare_loop(ra, &ra->blocks[b->id]);
	allocate_phis(ra, hot);
	if (b->loop == b)
		preload(ra, &ra->blocks[b->id]);
	return snapshot(ra);
}

static void allocate_block(struct pj_allocator *ra, struct pj_mblock *b)
{
	struct pj_block_state *state = &ra->blocks[b->id];

	ra->visit++;
	for (u32 i = 0; i < state->live_count; i++)
		pj_set_next_use(ra, state->live[i].vreg, state->live[i].distance);
	ra->next_use = state->next_uses;
	pj_set_cursor(ra->f, b, NULL);
	ra->position = state->start;
	if (b->in)
		state->entry = enter_block(ra, hottest_in_edge(b));
	for (struct pj_minsn *insn = b->first; insn && pj_work(ra->f->c, 2); insn = insn->next) {
		ra->position++;
		if (pj_is_call_or_exit(insn))
			allocate_call_or_return(ra, insn);
		else
			allocate_instruction(ra, insn);
	}
	if (b->out[0].to)
		state->exit = snapshot(ra);
}

/* Notes a copy from @v to @user. The most frequent copy decides the partner of @v. */
static void add_affinity(struct pj_vreg *v, struct pj_vreg *user, u32 frequency)
{
	if (v != user && (!v->partner || frequency > v->affinity)) {
		v->partner = user;
		v->affinity = frequency;
	}
}

static void find_hints(struct pj_allocator *ra, const struct pj_minsn *insn)
{
	const struct pj_mblock *b = insn->block;

	if (!pj_is_call_or_exit(insn)) {
		if (insn->argc > PJ_TIED_ARG)
			add_affinity(&ra->vregs[insn->arg[PJ_TIED_ARG]], &ra->vregs[insn->result],
				     b->frequency);
		return;
	}
	for (unsigned int i = 0; i < insn->argc && !b->cold; i++) {
		u32 location = abi_location(ra, insn, i);

		if (location < PJ_IN_MEMORY)
			ra->vregs[insn->arg[i]].hint = location;
	}
}

/* Numbers the instructions of @b and finds hints. Returns its number of operands and results. */
static u32 prepare_block(struct pj_allocator *ra, const struct pj_mblock *b)
{
	u32 count = 0;

	ra->blocks[b->id].start = ++ra->position;
	pj_for_mphis(insn, b) {
		ra->vregs[insn->result].position = ra->position;
		pj_for_in(e, b)
			add_affinity(pj_phi_arg(ra, e, insn), &ra->vregs[insn->result],
				     pj_edge_frequency(e));
		count++;
	}
	pj_for_minsns(insn, b) {
		ra->vregs[insn->result].position = ++ra->position;
		find_hints(ra, insn);
		count += insn->argc + 1;
	}
	ra->blocks[b->id].end = ++ra->position;
	return count;
}

static void prepare(struct pj_allocator *ra)
{
	struct pj_mfunction *f = ra->f;
	u32 most = 0, total = 0;

	for (u32 i = 0; i < f->vreg_count; i++) {
		struct pj_vreg *v = &ra->vregs[i];

		v->def = f->defs[i];
		v->allocated = v->def && v->def->block;
		v->reg = PJ_NO_REG;
		v->hint = PJ_NO_REG;
	}
	ra->vregs[PJ_STACK_VREG].reg = ra->cpu->stack_pointer;
	ra->vregs[PJ_ZERO_VREG].reg = ra->cpu->zero_register;
	for (unsigned int i = 0; i < ra->cpu->register_count; i++)
		ra->allocatable |= BIT(ra->cpu->registers[i]);
	pj_for_mblocks(b, f) {
		u32 count = prepare_block(ra, b);

		most = max(most, count);
		total += count;
		ra->blocks[b->id].uses_end = total;
	}
	ra->set = pj_scratch_table(f->c, struct pj_vreg *, f->vreg_count);
	ra->use_table = pj_scratch_table(f->c, u32, total);
	ra->moves = pj_scratch_table(f->c, struct pj_move, most + PJ_REGISTERS);
}

void pj_allocate(struct pj_mfunction *f)
{
	struct pj_allocator *ra = pj_scratch(f->c, struct pj_allocator);

	ra->f = f;
	ra->cpu = f->cpu;
	ra->block_count = f->block_count;
	ra->vregs = pj_scratch_table(f->c, struct pj_vreg, f->vreg_count);
	ra->blocks = pj_scratch_table(f->c, struct pj_block_state, f->block_count);
	if (f->c->error)
		return;
	prepare(ra);
	pj_find_liveness(ra);
	for (struct pj_mblock *b = f->entry; b && !f->c->error; b = b->next)
		allocate_block(ra, b);
	pj_resolve_edges(ra);
	pj_place_spills(ra);
}
