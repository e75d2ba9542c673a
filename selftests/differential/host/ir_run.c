// SPDX-License-Identifier: GPL-2.0
/* Runs a snapshot of the IR, one node at a time. */
#include <err.h>

#include "../../unit/meaning.h"
#include "ir_machine.h"

void ir_wrong(struct ir_machine *m, const struct ir_node *n, const char *what, const char *format,
	      ...)
{
	char detail[MESSAGE_SIZE / 2];
	va_list arguments;

	if (m->ending)
		return;
	m->ending = IR_WRONG;
	va_start(arguments, format);
	vsnprintf(detail, sizeof(detail), format, arguments);
	va_end(arguments);
	if (n)
		sprintf(m->run->misconduct, "%s: v%u, %s of instruction %d: %s", what, n->id,
			pj_ops[n->op].name, n->insn, detail);
	else
		sprintf(m->run->misconduct, "%s: %s", what, detail);
}

static void finish(struct ir_machine *m, u64 result, u32 fault)
{
	m->ending = IR_ENDED;
	m->run->result = m->request->door == PJ_DOOR_RAW ? result : (u32)result;
	m->run->fault = fault;
	if (m->request->door == PJ_DOOR_BOOST)
		mock_context_collect(m->run->context, m->context);
}

void ir_fault(struct ir_machine *m, u32 word)
{
	finish(m, 0, word);
}

static u64 arg(const struct ir_machine *m, const struct ir_node *n, u32 index)
{
	return m->values[n->arg[index]];
}

/* Operand @index, with its high half if the node has that too. */
static u64 whole_arg(const struct ir_machine *m, const struct ir_node *n, u32 index)
{
	return arg(m, n, index + 2) << 32 | arg(m, n, index);
}

static bool holds(struct ir_machine *m, const struct ir_node *n)
{
	if (arg(m, n, 0) > 1)
		ir_wrong(m, n, "a test that is neither true nor false", "%#llx", arg(m, n, 0));
	return arg(m, n, 0);
}

static void retry(struct ir_machine *m, const struct ir_node *n)
{
	if (m->helper_calls)
		ir_wrong(m, n, "a fresh start after a random draw", "the filter would draw again");
	else
		m->ending = IR_RETRIED;
}

static void fail_guard(struct ir_machine *m, const struct ir_node *n)
{
	if (n->arg[1])
		ir_fault(m, arg(m, n, 1));
	else if (m->ir->stage.fast_version)
		retry(m, n);
	else
		finish(m, 0, 0);
}

static void leave(struct ir_machine *m, const struct ir_node *n)
{
	u32 low = n->arg[1] && ir_big_endian(m);

	finish(m, arg(m, n, !low) << 32 | arg(m, n, low),
	       pju_read_integer(m->fault, sizeof(m->fault), ir_big_endian(m)));
}

static u64 load(struct ir_machine *m, const struct ir_node *n)
{
	const u8 *bytes = ir_access(m, n, arg(m, n, 0), n->size, true, false);
	u64 value = bytes ? ir_disturb(m, bytes, pju_read_integer(bytes, n->size, ir_big_endian(m))) : 0;

	return n->sign_extends ? sign_extend64(value, 8 * n->size - 1) : value;
}

static void store(struct ir_machine *m, const struct ir_node *n)
{
	u8 *bytes = ir_access(m, n, arg(m, n, 0), n->size, false, true);

	if (bytes)
		store_bytes(bytes, n->size, ir_big_endian(m), arg(m, n, 1));
}

static u64 evaluate(struct ir_machine *m, const struct ir_node *n)
{
	switch (n->op) {
	case PJ_CONST:
		return n->imm;
	case PJ_FRAME:
		return m->areas[IR_STACK].address + n->imm;
	case PJ_CONSTANTS:
		return m->areas[IR_CONSTANTS].address;
	case PJ_GLOBALS:
		return m->areas[IR_GLOBALS].address;
	case PJ_STACK:
		return m->areas[IR_STACK].address;
	case PJ_PARAMETER:
	case PJ_RESULT:
		return m->registers[n->imm];
	case PJ_REGISTER:
		return heap_address(ir_heap(m), ir_heap(m)->task);
	case PJ_ARGUMENT:
		return 0;
	case PJ_ASSUME:
		return arg(m, n, 0);
	case PJ_ADD_HIGH:
		return (whole_arg(m, n, 0) + whole_arg(m, n, 1)) >> 32;
	case PJ_SUB_HIGH:
		return (whole_arg(m, n, 0) - whole_arg(m, n, 1)) >> 32;
	case PJ_CMP:
	case PJ_CMP_PAIR:
		return is_true(n->cond, n->arg[2] ? 64 : m->ir->nodes[n->arg[0]].bits,
			       whole_arg(m, n, 0), whole_arg(m, n, 1));
	case PJ_SELECT:
		return arg(m, n, holds(m, n) ? 1 : 2);
	case PJ_LOAD:
		return load(m, n);
	case PJ_STORE:
		store(m, n);
		return 0;
	case PJ_ATOMIC:
		return ir_atomic(m, n, arg(m, n, 0), n->size, arg(m, n, 1), n->imm, arg(m, n, 2));
	case PJ_CALL:
		return ir_call(m, n);
	case PJ_ENTER:
		ir_enter_frame(m, n->imm);
		return 0;
	case PJ_GUARD:
		if (holds(m, n))
			fail_guard(m, n);
		return 0;
	case PJ_RETURN:
		leave(m, n);
		return 0;
	case PJ_TAIL_CALL:
		retry(m, n);
		return 0;
	default:
		if (!is_defined(n->op, n->bits, arg(m, n, 1)))
			return IR_GARBAGE;
		return result_of(n->op, n->bits, arg(m, n, 0), arg(m, n, 1));
	}
}

static void define(struct ir_machine *m, const struct ir_node *n, u64 value)
{
	if (!n->bits || m->ending)
		return;
	value &= pj_ones(n->bits);
	m->values[n - m->ir->nodes] = value;
	ir_check_fact(m, n, value);
}

/* Returns the jump or branch that ends the block, unless the run ends first. */
static const struct ir_node *run_body(struct ir_machine *m, const struct ir_block *b)
{
	const struct ir_node *n = &m->ir->nodes[b->body];

	for (; n->op != PJ_JUMP && n->op != PJ_BRANCH; n++) {
		define(m, n, evaluate(m, n));
		if (m->ending)
			return NULL;
	}
	if (n->readable > m->areas[IR_BUFFER].size)
		ir_wrong(m, n, "a false length", "the packet lacks %u bytes", n->readable);
	return n;
}

/* All of a block's phis take their values at once, so those pass through @spare. */
static const struct ir_block *follow(struct ir_machine *m, const struct ir_edge *e, u64 *spare)
{
	const struct ir_block *to = &m->ir->blocks[e->to];
	u32 count = to->body - to->phis;

	for (u32 i = 0; i < count; i++)
		spare[i] = m->values[m->ir->values[e->values + i]];
	for (u32 i = 0; i < count; i++)
		define(m, &m->ir->nodes[to->phis + i], spare[i]);
	return to;
}

static void pass_arguments(struct ir_machine *m)
{
	u64 *next = m->registers;

	for (u32 i = 0; i < IR_REGISTERS; i++)
		m->registers[i] = IR_GARBAGE;
	if (m->request->door == PJ_DOOR_RAW) {
		*next++ = m->areas[IR_BUFFER].address;
		*next++ = m->input->length;
	} else {
		*next++ = m->areas[IR_CONTEXT].address;
	}
	if (m->request->door == PJ_DOOR_RAW || m->request->takes_budget)
		*next++ = m->areas[IR_FAULT].address;
	if (m->request->takes_budget)
		*next = m->run->budget;
}

static void start(struct ir_machine *m)
{
	m->ending = IR_RUNNING;
	m->helper_calls = 0;
	m->globals_accesses = 0;
	m->strayed = false;
	ir_lay_out_memory(m);
	pass_arguments(m);
	for (u32 i = m->ir->first_floating; i < m->ir->node_count; i++)
		define(m, &m->ir->nodes[i], evaluate(m, &m->ir->nodes[i]));
}

void ir_run(struct ir_machine *m)
{
	const struct ir_snapshot *ir = m->ir;
	const struct ir_block *b = &ir->blocks[ir->entry];
	u32 *trips = calloc(ir->block_count, sizeof(*trips));

	m->values = calloc(2 * ir->node_count, sizeof(*m->values));
	if (!trips || !m->values)
		err(2, "running the IR");
	for (start(m); !m->ending;) {
		const struct ir_node *end = run_body(m, b);
		u32 side, steps;

		if (!end)
			break;
		steps = end - &ir->nodes[b->body] + 1;
		side = end->op == PJ_BRANCH && !holds(m, end);
		ir_check_edge(m, b, side, trips);
		b = follow(m, &b->out[side], m->values + ir->node_count);
		if (m->steps_left < steps && !m->ending)
			m->ending = IR_OUT_OF_STEPS;
		m->steps_left -= steps;
	}
	free(m->values);
	free(trips);
}
