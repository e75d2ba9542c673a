/* SPDX-License-Identifier: GPL-2.0 */
/* The mock kernel's prog arrays, and the programs that a tail call can reach through them. */
#ifndef DIFFERENTIAL_MOCK_CHAIN_H
#define DIFFERENTIAL_MOCK_CHAIN_H

#include "mock.h"

/* As a helper: (u32 context, array, u32 key). The mock verifier makes a tail call of it. */
#define MOCK_TAIL_CALL		1000
#define MOCK_TAIL_CALL_LIMIT	33

/* The ways in which engines differ. A program without tail calls has none of these. */
enum mock_engine {
	MOCK_TAKES_TAIL_CALLS	= BIT(0),
	MOCK_COUNTS_BAD_KEY	= BIT(1),
	MOCK_COUNTS_EMPTY_SLOT	= BIT(2),
	MOCK_SHARES_COUNT	= BIT(3),
};

/* Only the first array is described to the compiler. */
#define MOCK_ARRAYS		2
#define MOCK_SLOTS(array)	(4 - (array))
/* Each slot holds the program of its number, but for one. Only the odd programs are boosted. */
#define MOCK_EMPTY_SLOT		2
#define MOCK_PROGRAMS		4

/* All of that lies here, in records of this many bytes. */
#define MOCK_CHAIN_ADDRESS	(MOCK_MAP_ADDRESS + 0x810)
#define MOCK_RECORD(index)	(MOCK_CHAIN_ADDRESS + 64 * (index))
#define MOCK_BRIDGE		MOCK_RECORD(0)
#define MOCK_COUNT		MOCK_RECORD(1)
#define MOCK_ARRAY_AT(array)	MOCK_RECORD(2 + (array))
#define MOCK_PROGRAM_AT(number)	MOCK_RECORD(2 + MOCK_ARRAYS + (number))

/* Offsets in an array, and in a program. Its entry lies in the same record. */
#define MOCK_MAX_ENTRIES	4
#define MOCK_FIRST_SLOT		16
#define MOCK_BPF_FUNC		8
#define MOCK_ENTRY		40

/* The tail calls that came before a run on a buffer of this @length. */
static inline u32 mock_first_count(u32 length)
{
	return length & 1 ? MOCK_TAIL_CALL_LIMIT - (length >> 1 & 3) : length >> 1 & 7;
}

/* Then a subprogram made one of them, so the run gets the count's address. */
static inline bool mock_gets_address(u32 engine, u32 length)
{
	return engine & MOCK_SHARES_COUNT && length & 8;
}

/* What a target returns. It then makes one more tail call, if the limit allows. */
static inline u64 mock_target(u32 context, u32 number, bool boosted, u64 *count)
{
	u64 result = mock_mix_all(context, number, boosted, *count, 0);

	*count += *count < MOCK_TAIL_CALL_LIMIT;
	return result;
}

#endif
