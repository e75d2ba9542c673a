/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The ioctls of /dev/predjit. Each needs CAP_SYS_ADMIN in the initial user
 * namespace.
 *
 * The structures have one layout for 32- and 64-bit callers, and grow only at
 * the end. A caller's size is the one in its ioctl number: fields that it lacks
 * count as zero, and fields that the module lacks must be zero. Unknown flags
 * and non-zero reserved fields are refused. Pointers travel as __aligned_u64.
 */
#ifndef _UAPI_LINUX_PREDJIT_H
#define _UAPI_LINUX_PREDJIT_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define PREDJIT_DEVICE		"/dev/predjit"

#define PREDJIT_MAX_INSNS	131072
#define PREDJIT_MAX_CONSTANTS	(1 << 20)
#define PREDJIT_MAX_GLOBALS	(1 << 20)
#define PREDJIT_MAX_POINTERS	(1 << 18)
#define PREDJIT_MAX_DESCRIPTION	(1 << 22)
#define PREDJIT_MAX_BUFFER	(1 << 20)
#define PREDJIT_NAME_SIZE	256	/* with the final NUL */
#define PREDJIT_LOG_SIZE	256	/* holds any reason for a refusal */
#define PREDJIT_NO_INSN		0xffffffffU
#define PREDJIT_MAX_HANDLERS	64	/* on one device, in one direction */

/*
 * The budget is how much work, in bytecode instructions, the loops of one run
 * may do. By default a packet gets the base plus so much for each of its bytes,
 * up to the maximum.
 */
#define PREDJIT_MAX_BUDGET	(1 << 26)
#define PREDJIT_BUDGET_BASE	16384
#define PREDJIT_BUDGET_PER_BYTE	2048

/* In a raw program, a call with src_reg BPF_PSEUDO_KFUNC_CALL and this imm is a trap. */
#define PREDJIT_KFUNC_TRAP	0x74726170	/* "trap"; no BTF id is so large */

enum predjit_door {
	PREDJIT_DOOR_RAW,		/* struct bpf_insn[], in the CPU's byte order */
	PREDJIT_DOOR_CLASSIC,		/* struct sock_filter[] */
	PREDJIT_DOOR_BOOST,		/* reported by PREDJIT_IOC_INFO; not for loading */
};

/* Check the compiler's own work after each pass, which is slow. */
#define PREDJIT_COMPILE_CHECK	(1U << 0)
/* Bit 1 is for callers within the kernel. */
/*
 * Classic, and only for PREDJIT_IOC_LOAD: the program may be longer than 4,096
 * instructions, and its "ja" may jump backward. Its loops draw on the budget.
 */
#define PREDJIT_COMPILE_EXTENDED	(1U << 2)
/*
 * Raw: the result is the low n bits of r0, zero-extended, for n from 1 to 63; 0
 * means all 64. clang leaves anything in the bits above a function's return type.
 */
#define PREDJIT_COMPILE_RESULT_BITS(n)	((__u32)(n) << 8)
#define PREDJIT_COMPILE_RESULT_MASK	PREDJIT_COMPILE_RESULT_BITS(63)

/*
 * A raw program's data. A wide load with src_reg BPF_PSEUDO_MAP_IDX_VALUE, one of
 * these as its imm and an offset as its second imm points into it.
 */
enum predjit_data {
	PREDJIT_DATA_CONSTANTS,
	PREDJIT_DATA_GLOBALS,
};

/* The 64 bits at offset in holder are an offset into target. Loading makes them an address. */
struct predjit_pointer {
	__u32 offset;
	__u16 holder, target;		/* enum predjit_data */
};

/*
 * PREDJIT_IOC_LOAD returns a close-on-exec descriptor that holds the program.
 * After a refusal, log has one NUL-terminated line that says why.
 */
struct predjit_load {
	__u32 door;			/* enum predjit_door */
	__u32 flags;			/* PREDJIT_COMPILE_* */
	__aligned_u64 insns;
	__u32 insn_count;
	__u32 constants_size;		/* raw: read-only data */
	__aligned_u64 constants;
	__aligned_u64 disabled_passes;	/* bit N switches off optional pass N */
	__aligned_u64 log;		/* may be 0, with log_size 0 */
	__u32 log_size;
	__u32 refused_insn;		/* out, or PREDJIT_NO_INSN */
	char name[PREDJIT_NAME_SIZE];	/* any text, such as the filter's expression */
	/*
	 * The budget that its runs will have, or 0 for a packet's default. A loop that
	 * is sure to stay within this is not charged, whatever a run is given.
	 */
	__u32 budget;
	__u32 reserved;
	/* Raw: the first contents of writable data, which all runs of the program share. */
	__aligned_u64 globals;		/* may be 0, for all zeroes */
	__u32 globals_size;
	__u32 pointer_count;
	__aligned_u64 pointers;		/* struct predjit_pointer[] */
	__aligned_u64 description;	/* of the globals: any bytes, for PREDJIT_IOC_GLOBALS */
	__u32 description_size;
	__u32 reserved2;
};

/* Why a run ended without a result. All but PREDJIT_FAULT_BUDGET are failed guards. */
enum predjit_fault {
	PREDJIT_FAULT_NONE,
	PREDJIT_FAULT_BOUNDS,		/* an access outside its region */
	PREDJIT_FAULT_ALIGNMENT,	/* a misaligned atomic operation */
	PREDJIT_FAULT_BUDGET,		/* loops ran too long */
	PREDJIT_FAULT_TRAP,		/* the program called PREDJIT_KFUNC_TRAP */
};

/* The sk_buff that a classic program runs on. It must be all zero for a raw one. */
struct predjit_packet {
	__u32 ifindex;			/* in the caller's namespace; 0 for loopback */
	__u32 mark;
	__u32 fragment_size;		/* this many final bytes lie in page fragments */
	__u16 network_offset;		/* of the network header, from the buffer's start */
	__u16 protocol;			/* ETH_P_*, in the CPU's byte order */
	__u16 vlan_protocol;		/* of a tag that a driver stripped; 0 for none */
	__u16 vlan_tci;
	__u16 queue;
	__u8 type;			/* PACKET_HOST and so on */
	__u8 reserved;
};

/* For comparison, run a classic program as the kernel would run it as a socket filter. */
#define PREDJIT_RUN_KERNEL	(1U << 0)

/*
 * PREDJIT_IOC_RUN runs a program on a copy of the buffer, and copies that back
 * if the program might write. A fault is an outcome, not an error. If
 * code for its misalignment is missing and cannot be compiled, 2 is used.
 */
struct predjit_run {
	__s32 prog_fd;
	__u32 flags;			/* PREDJIT_RUN_* */
	__aligned_u64 buffer;
	__u32 size;
	__u32 misalignment;		/* the copy starts 0 to 7 bytes past a multiple of 8 */
	struct predjit_packet packet;
	__u32 repeat;			/* runs on the same copy, up to a fault; 0 means 1 */
	__u32 fault;			/* out: enum predjit_fault */
	__u32 fault_insn;		/* out, or PREDJIT_NO_INSN */
	__u32 kernel_jited;		/* out: 1 if PREDJIT_RUN_KERNEL ran the kernel's JIT */
	__aligned_u64 result;		/* out: of the last run; 0 after a fault */
	__aligned_u64 elapsed_ns;	/* out: of all the runs, if repeat is not 0 */
	__u32 budget;			/* of each run, up to PREDJIT_MAX_BUDGET; 0 means that */
	__u32 reserved;
};

enum predjit_family {
	PREDJIT_FAMILY_ARM = 1,
	PREDJIT_FAMILY_MIPS,
	PREDJIT_FAMILY_POWERPC,
};

#define PREDJIT_ARM_V6		(1U << 0)
#define PREDJIT_ARM_V7		(1U << 1)
#define PREDJIT_ARM_IDIV	(1U << 2)
#define PREDJIT_MIPS_R2		(1U << 3)
#define PREDJIT_PPC_ISEL	(1U << 4)
#define PREDJIT_PPC_LWSYNC	(1U << 5)
#define PREDJIT_PPC_LDBRX	(1U << 6)
#define PREDJIT_PPC_POPCNT	(1U << 7)

/* PREDJIT_IOC_TARGET describes the CPU and the code reserve. It only writes. */
struct predjit_target {
	__u32 family;			/* enum predjit_family */
	__u32 word_bits;
	__u32 big_endian;
	__u32 features;			/* PREDJIT_ARM_*, PREDJIT_MIPS_* or PREDJIT_PPC_* */
	__u32 reserve_size;		/* bytes */
	__u32 reserve_free;
};

/* prog is the id of a boosted BPF program, not a descriptor. */
#define PREDJIT_INFO_BOOSTED	(1U << 0)
/*
 * In place of prog, code_address is any address in generated code. The answer
 * covers the symbol that holds it, or is ENOENT. Not with PREDJIT_INFO_BOOSTED.
 */
#define PREDJIT_INFO_ADDRESS	(1U << 1)

/*
 * PREDJIT_IOC_INFO describes a program. It fills code and origins as far as
 * code_capacity allows, so a first call with capacity 0 gives the size.
 *
 * On MIPS and ARMv5 it covers a raw program's code for a buffer that starts 2
 * bytes past a multiple of 4, and not the second image that serves the others.
 */
struct predjit_info {
	__u32 prog;
	__u32 flags;			/* PREDJIT_INFO_* */
	__aligned_u64 code;		/* may be 0 */
	/* May be 0. A __u32 for each word of code: its instruction, or PREDJIT_NO_INSN. */
	__aligned_u64 origins;
	__u32 code_capacity;		/* bytes, of code and of origins alike */

	/* The rest is output. */
	__u32 code_size;
	__aligned_u64 code_address;
	__u32 entry;			/* offset into the code */
	__u32 usual_entry;		/* the same */
	__u32 door;
	__u32 insn_count;
	__u32 frame_size;
	__u32 guards;			/* accesses left to check at run time */
	__u32 metered_loops;
	__u32 writes_buffer;		/* 1 if it might */
	__u32 compile_memory;		/* peak, in bytes */
	__u32 reserved;
	__aligned_u64 compile_ns;
	char name[PREDJIT_NAME_SIZE];
	__u32 result_width;		/* only this many low bits of the result can be set */
	__u32 unaligned_size;		/* bytes of the second image, once there is one */

	/* Input again: room for a raw or classic program as it was loaded. May be 0. */
	__aligned_u64 bytecode;
	__u32 bytecode_capacity;	/* in instructions */
	__u32 id;			/* out: the kernel's id of a boosted program, or 0 */
};

/*
 * An entry of PREDJIT_IOC_LIST_SYMBOLS, which covers all generated code, of every
 * namespace. The name is the program's, followed by ".unaligned" for its second
 * image and by ".stub" for the entry that the kernel's JIT needs.
 */
struct predjit_symbol {
	__aligned_u64 address;
	__u32 size;
	__u32 door;
	__u32 id;			/* the kernel's id of a boosted program, or 0 */
	__u32 reserved;
	char name[PREDJIT_NAME_SIZE + 16];
};

enum predjit_direction { PREDJIT_INGRESS, PREDJIT_EGRESS };

/* What a handler finds at the start of its buffer. */
enum predjit_header {
	PREDJIT_HEADER_ETHERNET,
	PREDJIT_HEADER_NETWORK,		/* no link header: IPv4 or IPv6, as on tun, PPP and GRE */
	PREDJIT_HEADER_SWITCH,		/* Ethernet with a DSA switch's tag in or around it */
	PREDJIT_HEADER_OTHER,		/* the link header of the device's type */
};

/*
 * PREDJIT_IOC_LINK tells what a handler on a device would see. Where it would
 * miss the device's traffic, this and PREDJIT_IOC_ATTACH are EOPNOTSUPP, and log
 * has one NUL-terminated line that says why and what to do.
 */
struct predjit_link {
	__u32 ifindex;			/* in the caller's network namespace */
	__u32 direction;		/* enum predjit_direction */
	__aligned_u64 log;		/* may be 0, with log_size 0 */
	__u32 log_size;
	__u32 flags;			/* none yet */
	__u32 header;			/* out: enum predjit_header */
	__u32 type;			/* out: the device's ARPHRD_* */
};

/*
 * A non-zero result is a match, and a failed guard is no match. A packet that
 * cannot be judged, for its size or for lack of budget or memory, is dropped
 * unless the action is PREDJIT_ACTION_COUNT.
 */
enum predjit_action {
	PREDJIT_ACTION_COUNT,		/* never drop */
	PREDJIT_ACTION_DROP,		/* drop matches */
	PREDJIT_ACTION_KEEP,		/* drop the rest */
};

/* Atomically replace all handlers of this device and direction, if there are any. */
#define PREDJIT_ATTACH_REPLACE		(1U << 0)
/*
 * Atomically take the place of the handler with the same name, or else join the
 * end of the list, which is E2BIG past PREDJIT_MAX_HANDLERS. Not with REPLACE.
 */
#define PREDJIT_ATTACH_ADD		(1U << 1)
/*
 * Show the handler an Ethernet frame as a capture shows it, with every VLAN tag
 * in the buffer. Without this it sees the frame as the stack does: without the
 * outer tag, which the kernel keeps aside, and without priority tags (VLAN 0)
 * that the stack would remove. It makes no difference to other headers.
 */
#define PREDJIT_ATTACH_WIRE_VLAN	(1U << 2)

/*
 * A device has a list of handlers for each direction. They run in order until one
 * drops the packet, and each sees what those before it wrote. Without REPLACE or
 * ADD, PREDJIT_IOC_ATTACH is EEXIST unless the list is empty. A new handler's
 * counters start at zero. Its budget must be at least that of PREDJIT_IOC_LOAD. After
 * a refusal, log has one NUL-terminated line that says why, or is empty if the
 * error number says it all.
 */
struct predjit_attach {
	__s32 prog_fd;
	__u32 flags;			/* PREDJIT_ATTACH_* */
	__u32 ifindex;			/* in the caller's network namespace */
	__u32 direction;		/* enum predjit_direction */
	__u32 action;			/* enum predjit_action */
	__u32 reserved;
	__aligned_u64 log;		/* may be 0, with log_size 0 */
	__u32 log_size;
	__u32 budget;			/* of each packet, up to PREDJIT_MAX_BUDGET; 0 by size */
	char name[PREDJIT_NAME_SIZE];	/* any text; if empty, the program's name */
};

/*
 * Remove every handler in the caller's network namespace, if there are any.
 * ifindex and direction must be 0, and name empty.
 */
#define PREDJIT_DETACH_ALL	(1U << 0)

/* PREDJIT_IOC_DETACH is ENOENT if the device has no such handler in that direction. */
struct predjit_detach {
	__u32 ifindex;
	__u32 direction;
	__u32 flags;			/* PREDJIT_DETACH_* */
	__u32 reserved;
	char name[PREDJIT_NAME_SIZE];	/* of the handler; if empty, all of that list */
};

/*
 * An entry of PREDJIT_IOC_LIST_HOOKS, which covers the caller's network namespace.
 * The handlers of one list are adjacent, and in the order in which they run.
 */
struct predjit_hook {
	__u32 ifindex;
	__u32 direction;
	__u32 action;
	__u32 door;
	__u32 insn_count;
	__u32 code_size;
	__aligned_u64 packets;		/* all that it saw; each UDP datagram is one */
	__aligned_u64 matches;
	__aligned_u64 faults;		/* failed_guards + unjudged */
	char device[16];
	char name[PREDJIT_NAME_SIZE];	/* of the program */
	char handler_name[PREDJIT_NAME_SIZE];
	__aligned_u64 failed_guards;
	__aligned_u64 unjudged;
	__u32 flags;			/* PREDJIT_ATTACH_WIRE_VLAN, if it was given */
	__u32 budget;			/* as it was given */
};

/* The lists fill at most capacity entries, and report how many there are. */
struct predjit_list {
	__aligned_u64 entries;
	__u32 entry_size;		/* the caller's sizeof() */
	__u32 capacity;
	__u32 count;			/* out */
	__u32 flags;			/* none yet */
};

/* Fail with ECANCELED if the program was unboosted by its id, and not boosted since. */
#define PREDJIT_BOOST_UNATTENDED	(1U << 0)

/*
 * PREDJIT_IOC_BOOST makes a program that the kernel has loaded run our code. It
 * is EEXIST if that is so already, and ENOENT for a hidden program, such as the
 * module's own probes. Any other refusal is explained in log.
 */
struct predjit_boost {
	__s32 bpf_fd;
	__u32 flags;			/* PREDJIT_COMPILE_* */
	__aligned_u64 disabled_passes;
	__aligned_u64 log;
	__u32 log_size;
	__u32 refused_insn;		/* out: as `bpftool prog dump xlated` counts */
	__u32 was_jited;		/* out, also after a refusal: 0 if interpreted */
	__u32 code_size;		/* out */
	__u32 boost_flags;		/* PREDJIT_BOOST_* */
	__u32 reserved;
};

/* PREDJIT_IOC_HIDE renames a map, and so hides from boost every program that uses it. */
struct predjit_hide {
	__s32 map_fd;
	__u32 flags;			/* none yet */
};

#define PREDJIT_UNBOOST_ALL	(1U << 0)	/* id must be 0; also forgets the refusals */

struct predjit_unboost {
	__u32 id;			/* the kernel's id of the program */
	__u32 flags;			/* PREDJIT_UNBOOST_* */
};

/*
 * Why a boosted program runs the kernel's code all the same. The first is for the caller to set:
 * the module cannot list the interpreted programs, whose targets PREDJIT_IOC_LIST_TARGETS gives.
 */
#define PREDJIT_BYPASS_TAIL_CALL	(1U << 0)	/* when a tail call enters it */
#define PREDJIT_BYPASS_TRAMPOLINE	(1U << 1)	/* a tracer or extension is attached */

/* What the kernel has counted while kernel.bpf_stats_enabled was on. */
struct predjit_runs {
	__aligned_u64 count;
	__aligned_u64 ns;
};

/* An entry of PREDJIT_IOC_LIST_BOOSTS. */
struct predjit_boosted {
	__u32 id;
	__u32 type;			/* enum bpf_prog_type */
	__u32 was_jited;
	__u32 insn_count;
	__u32 code_size;
	__u32 original_size;		/* of the kernel's code; 0 if interpreted */
	char name[16];
	__u32 bypass;			/* PREDJIT_BYPASS_* */
	__u32 reserved;
	struct predjit_runs before;	/* all runs of the kernel's code */
	struct predjit_runs since;	/* the last boost */
};

/* An entry of PREDJIT_IOC_LIST_REFUSALS: a loaded program whose last boost failed. */
struct predjit_refusal {
	__u32 id;
	__u32 type;			/* enum bpf_prog_type */
	__u32 was_jited;
	__u32 error;			/* a positive error number */
	char name[16];
	char reason[PREDJIT_LOG_SIZE];	/* empty if the error number says it all */
};

enum predjit_call_outcome {
	PREDJIT_CALL_KEPT,		/* the helper is called */
	PREDJIT_CALL_EXPANDED,		/* the usual case needs no call */
	PREDJIT_CALL_DIRECT,		/* a shorter way to the same end is called */
	PREDJIT_CALL_REMOVED,		/* no run can reach it */
};

/* An entry of PREDJIT_IOC_LIST_CALLS. */
struct predjit_call {
	__u32 insn;			/* as `bpftool prog dump xlated` counts */
	__u32 helper;			/* enum bpf_func_id; 0 if it is unknown or has none */
	__u32 outcome;			/* enum predjit_call_outcome */
	__u32 reserved;
	char name[32];			/* of the helper, without "bpf_"; empty if it is unknown */
	char reason[80];		/* why it is not expanded */
};

/*
 * PREDJIT_IOC_LIST_CALLS tells what became of each helper call of a boosted program,
 * in the order of its instructions. It is ENOENT if that program is not boosted.
 */
struct predjit_list_calls {
	struct predjit_list list;
	__u32 id;			/* the kernel's id of the program */
	__u32 reserved;
};

/* The program is that of the handler which ifindex, direction and name select. */
#define PREDJIT_GLOBALS_OF_HANDLER	(1U << 0)

/*
 * PREDJIT_IOC_GLOBALS copies out a program's globals and their description, each as
 * far as there is room. Runs go on meanwhile, so only each aligned 64 bits are read at once.
 */
struct predjit_globals {
	__s32 prog_fd;			/* 0 with PREDJIT_GLOBALS_OF_HANDLER */
	__u32 flags;			/* PREDJIT_GLOBALS_* */
	__u32 ifindex;			/* in the caller's network namespace */
	__u32 direction;		/* enum predjit_direction */
	char name[PREDJIT_NAME_SIZE];
	__aligned_u64 globals;
	__aligned_u64 description;
	__u32 globals_size;		/* in: the room; out: the whole size */
	__u32 description_size;		/* the same */
};

/*
 * PREDJIT_IOC_LIST_TARGETS gives a __u32, the kernel's id of a program, for each filled slot of
 * the prog arrays that a program uses. On a 32-bit kernel, bpf() shows only the even slots.
 */
struct predjit_list_targets {
	struct predjit_list list;
	__s32 bpf_fd;			/* any loaded program */
	__u32 reserved;
};

#define PREDJIT_IOC_MAGIC	0xBF

#define PREDJIT_IOC_TARGET	_IOR(PREDJIT_IOC_MAGIC, 0, struct predjit_target)
#define PREDJIT_IOC_LOAD	_IOWR(PREDJIT_IOC_MAGIC, 1, struct predjit_load)
#define PREDJIT_IOC_RUN		_IOWR(PREDJIT_IOC_MAGIC, 2, struct predjit_run)
#define PREDJIT_IOC_INFO	_IOWR(PREDJIT_IOC_MAGIC, 3, struct predjit_info)
#define PREDJIT_IOC_ATTACH	_IOW(PREDJIT_IOC_MAGIC, 4, struct predjit_attach)
#define PREDJIT_IOC_DETACH	_IOW(PREDJIT_IOC_MAGIC, 5, struct predjit_detach)
#define PREDJIT_IOC_LIST_HOOKS	_IOWR(PREDJIT_IOC_MAGIC, 6, struct predjit_list)
#define PREDJIT_IOC_BOOST	_IOWR(PREDJIT_IOC_MAGIC, 7, struct predjit_boost)
#define PREDJIT_IOC_UNBOOST	_IOW(PREDJIT_IOC_MAGIC, 8, struct predjit_unboost)
#define PREDJIT_IOC_LIST_BOOSTS	_IOWR(PREDJIT_IOC_MAGIC, 9, struct predjit_list)
#define PREDJIT_IOC_LINK	_IOWR(PREDJIT_IOC_MAGIC, 10, struct predjit_link)
#define PREDJIT_IOC_LIST_CALLS	_IOWR(PREDJIT_IOC_MAGIC, 11, struct predjit_list_calls)
#define PREDJIT_IOC_LIST_REFUSALS _IOWR(PREDJIT_IOC_MAGIC, 12, struct predjit_list)
#define PREDJIT_IOC_LIST_SYMBOLS _IOWR(PREDJIT_IOC_MAGIC, 13, struct predjit_list)
#define PREDJIT_IOC_HIDE	_IOW(PREDJIT_IOC_MAGIC, 14, struct predjit_hide)
#define PREDJIT_IOC_GLOBALS	_IOWR(PREDJIT_IOC_MAGIC, 15, struct predjit_globals)
#define PREDJIT_IOC_LIST_TARGETS _IOWR(PREDJIT_IOC_MAGIC, 16, struct predjit_list_targets)

#endif
