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
#define PREDJIT_MAX_BUFFER	(1 << 20)
#define PREDJIT_NAME_SIZE	256	/* with the final NUL */
#define PREDJIT_LOG_SIZE	256	/* holds any reason for a refusal */
#define PREDJIT_NO_INSN		0xffffffffU

enum predjit_door {
	PREDJIT_DOOR_RAW,		/* struct bpf_insn[], in the CPU's byte order */
	PREDJIT_DOOR_CLASSIC,		/* struct sock_filter[] */
	PREDJIT_DOOR_BOOST,		/* reported by PREDJIT_IOC_INFO; not for loading */
};

/* Check the compiler's own work after each pass, which is slow. */
#define PREDJIT_COMPILE_CHECK	(1U << 0)
/* Bit 1 is for callers within the kernel. */
/*
 * Raw: the result is the low n bits of r0, zero-extended, for n from 1 to 63; 0
 * means all 64. clang leaves anything in the bits above a function's return type.
 */
#define PREDJIT_COMPILE_RESULT_BITS(n)	((__u32)(n) << 8)
#define PREDJIT_COMPILE_RESULT_MASK	PREDJIT_COMPILE_RESULT_BITS(63)

/*
 * PREDJIT_IOC_LOAD returns a close-on-exec descriptor that holds the program.
 * After a refusal, log has one NUL-terminated line that says why.
 */
struct predjit_load {
	__u32 door;			/* enum predjit_door */
	__u32 flags;			/* PREDJIT_COMPILE_* */
	__aligned_u64 insns;
	__u32 insn_count;
	/*
	 * Raw: read-only data. A wide load with src_reg BPF_PSEUDO_MAP_IDX_VALUE,
	 * imm 0 and an offset as its second imm points into it.
	 */
	__u32 constants_size;
	__aligned_u64 constants;
	__aligned_u64 disabled_passes;	/* bit N switches off optional pass N */
	__aligned_u64 log;		/* may be 0, with log_size 0 */
	__u32 log_size;
	__u32 refused_insn;		/* out, or PREDJIT_NO_INSN */
	char name[PREDJIT_NAME_SIZE];	/* any text, such as the filter's expression */
};

enum predjit_fault {
	PREDJIT_FAULT_NONE,
	PREDJIT_FAULT_BOUNDS,		/* an access outside its region */
	PREDJIT_FAULT_ALIGNMENT,	/* a misaligned atomic operation */
	PREDJIT_FAULT_BUDGET,		/* loops ran too long */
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
 * if the program might write. A failed guard is an outcome, not an error. If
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
 * PREDJIT_IOC_INFO describes a program. It fills code and origins as far as
 * code_capacity allows, so a first call with capacity 0 gives the size.
 *
 * It covers what was compiled at load. On MIPS and ARMv5 that is usually just
 * the version at usual_entry, which entry then equals.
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
	__u32 usual_entry;		/* for a buffer 2 bytes past a multiple of 4 */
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
};

enum predjit_direction { PREDJIT_INGRESS, PREDJIT_EGRESS };

/* A non-zero result is a match. A packet that fails a guard always passes. */
enum predjit_action {
	PREDJIT_ACTION_COUNT,
	PREDJIT_ACTION_DROP,		/* drop matches */
	PREDJIT_ACTION_KEEP,		/* drop the rest */
};

/* Atomically replace the handler, if there is one. Without this that is EEXIST. */
#define PREDJIT_ATTACH_REPLACE	(1U << 0)

/* A device has one handler a direction. Each handler's counters start at zero. */
struct predjit_attach {
	__s32 prog_fd;
	__u32 flags;			/* PREDJIT_ATTACH_* */
	__u32 ifindex;			/* in the caller's network namespace */
	__u32 direction;		/* enum predjit_direction */
	__u32 action;			/* enum predjit_action */
	__u32 reserved;
};

struct predjit_detach {
	__u32 ifindex;
	__u32 direction;
	__u32 flags;			/* none yet */
	__u32 reserved;
};

/* An entry of PREDJIT_IOC_LIST_HOOKS, which covers the caller's network namespace. */
struct predjit_hook {
	__u32 ifindex;
	__u32 direction;
	__u32 action;
	__u32 door;
	__u32 insn_count;
	__u32 code_size;
	__aligned_u64 packets;		/* all that it saw */
	__aligned_u64 matches;
	__aligned_u64 faults;		/* passed without a verdict */
	char device[16];
	char name[PREDJIT_NAME_SIZE];
};

/* The lists fill at most capacity entries, and report how many there are. */
struct predjit_list {
	__aligned_u64 entries;
	__u32 entry_size;		/* the caller's sizeof() */
	__u32 capacity;
	__u32 count;			/* out */
	__u32 flags;			/* none yet */
};

/*
 * PREDJIT_IOC_BOOST makes a program that the kernel has loaded run our code. It
 * is EEXIST if that is so already. Any other refusal is explained in log.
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
};

#define PREDJIT_UNBOOST_ALL	(1U << 0)	/* id must be 0 */

struct predjit_unboost {
	__u32 id;			/* the kernel's id of the program */
	__u32 flags;			/* PREDJIT_UNBOOST_* */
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

#endif
