/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the tests share. A step that is not itself under test ends the test, as
 * a failure, if it goes wrong. The others return a negative errno.
 */
#ifndef SUPPORT_H
#define SUPPORT_H

#include <err.h>
#include <fcntl.h>
#include <unistd.h>
#include <linux/if_ether.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "kernel_jit.h"
#include "device.h"

#define INSN(op, dst, src, offset, value) \
	{ .code = (op), .dst_reg = (dst), .src_reg = (src), .off = (offset), .imm = (value) }
#define MOV(dst, value)			INSN(BPF_ALU64 | BPF_MOV | BPF_K, dst, 0, 0, value)
#define ADD(dst, src)			INSN(BPF_ALU64 | BPF_ADD | BPF_X, dst, src, 0, 0)
#define LOAD(size, dst, src, offset)	INSN(BPF_LDX | BPF_MEM | (size), dst, src, offset, 0)
#define STORE(size, dst, offset, value)	INSN(BPF_ST | BPF_MEM | (size), dst, 0, offset, value)
#define EXIT				INSN(BPF_JMP | BPF_EXIT, 0, 0, 0, 0)

#define LOAD_LIST(load, type, ...) ({			\
	type __list[] = { __VA_ARGS__ };		\
							\
	load(__list, ARRAY_SIZE(__list));		\
})
#define RAW(...)	LOAD_LIST(load_raw, struct bpf_insn, __VA_ARGS__)
#define CLASSIC(...)	LOAD_LIST(load_classic, struct sock_filter, __VA_ARGS__)

/* Waits for something that must come soon. The limit only ends a failing test. */
#define EVENTUALLY(condition) ({				\
	int __tries = 12000;					\
								\
	while (!(condition) && --__tries)			\
		usleep(10000);					\
	__tries != 0;						\
})

/* Fails on a negative result, which errno explains. */
#define MUST(call) ({						\
	long __result = (call);					\
								\
	if (__result < 0)					\
		err(1, "%s:%d: %s", __FILE__, __LINE__, #call);	\
	__result;						\
})

/* The device, opened at first use. */
int device(void);
void close_device(void);
int request(unsigned long number, void *argument);

int load_raw(struct bpf_insn *insns, u32 count);
int load_classic(struct sock_filter *filter, u32 count);
/* A program of either door whose result is the last byte of the packet. */
int load_last_byte(enum predjit_door door);
u64 run_on(int prog, void *buffer, u32 size);
u32 reserve_free(void);

int attach(int prog, int ifindex, enum predjit_direction direction, enum predjit_action action,
	   u32 flags);
int detach(int ifindex, enum predjit_direction direction);
int count_hooks(void);
int count_boosts(void);
/* Returns the number of *@hooks, which the caller frees. */
int list_handlers(struct predjit_hook **hooks);
/* The first handler there; all zero if there is none. */
struct predjit_hook read_hook(int ifindex, enum predjit_direction direction);

/* predjit.ko and the test module lie beside the tests. */
int insert_module(const char *file, const char *parameters);
int remove_module(const char *name);
void reload_predjit(const char *parameters);

bool write_file(const char *path, const char *text);
bool child_succeeded(pid_t child);
void move_to_cpu(int cpu);
void stay_on_this_cpu(void);

#define TEST_PROTOCOL	ETH_P_802_EX1
#define FRAME_SIZE	300

/* A silent veth pair, "near" and "far", in a network namespace of the caller's own. */
struct link {
	int near, far;			/* their indices */
	int sender;			/* on near */
	int receiver;			/* on far: TEST_PROTOCOL, after the ingress hook */
};

void enter_namespace(void);
void open_link(struct link *link);
/* Runs iproute2 commands, one to a line. */
__printf(2, 3) void run_batch(const char *tool, const char *format, ...);
#define ip(...)	run_batch("exec ip -batch -", __VA_ARGS__)
#define tc(...)	run_batch("exec tc -batch -", __VA_ARGS__)
/* A tun device, whose packets have no link header. Returns its descriptor. */
int open_tunnel(int *ifindex);
/* A tap device, which takes each frame behind a struct virtio_net_hdr. */
int open_tap(int *ifindex);
int open_packet_socket(int ifindex, u16 protocol);

/* A packet socket puts all but the header of a frame this long in page fragments. */
size_t fragmented_size(void);
/* A frame of TEST_PROTOCOL that ends in @last. It is valid until the next call. */
u8 *make_frame(size_t size, u8 last);
/* A frame that an egress handler drops counts as sent. */
void send_bytes(int sender, const void *frame, size_t size);
void send_frame(const struct link *link, size_t size, u8 last);
/* The last byte of the next frame, or -1 if none comes. */
int receive_last_byte(int receiver);

#endif
