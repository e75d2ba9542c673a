// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <sched.h>
#include <stdarg.h>
#include <arpa/inet.h>
#include <linux/if_packet.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "support.h"

#define MAX_FRAME	(1 << 17)
#define TUN_DEVICE	"/dev/net/tun"
#define PATIENCE_MS	20000

static int device_fd = -1;

int device(void)
{
	if (device_fd < 0)
		device_fd = pju_open();
	if (device_fd < 0)
		errx(1, "%s", pju_error());
	return device_fd;
}

void close_device(void)
{
	close(device_fd);
	device_fd = -1;
}

int request(unsigned long number, void *argument)
{
	return pju_ioctl(device(), number, argument);
}

static int load(const struct pju_program *program)
{
	struct predjit_load load = { .name = "selftest" };
	int prog = pju_load(device(), program, &load);

	if (prog < 0)
		errx(1, "a program was refused: %s", pju_error());
	return prog;
}

int load_raw(struct bpf_insn *insns, u32 count)
{
	return load(&(struct pju_program){ .door = PJ_DOOR_RAW, .insns = insns, .count = count });
}

int load_classic(struct sock_filter *filter, u32 count)
{
	return load(&(struct pju_program){
		.door = PJ_DOOR_CLASSIC,
		.filter = filter,
		.count = count,
	});
}

int load_last_byte(enum predjit_door door)
{
	if (door == PREDJIT_DOOR_RAW)
		return RAW(ADD(1, 2), LOAD(BPF_B, 0, 1, -1), EXIT);
	return CLASSIC(BPF_STMT(BPF_LD | BPF_LEN, 0), BPF_STMT(BPF_ALU | BPF_SUB | BPF_K, 1),
		       BPF_STMT(BPF_MISC | BPF_TAX, 0), BPF_STMT(BPF_LD | BPF_B | BPF_IND, 0),
		       BPF_STMT(BPF_RET | BPF_A, 0));
}

u64 run_on(int prog, void *buffer, u32 size)
{
	struct predjit_run run = { .prog_fd = prog, .buffer = pju_pointer(buffer), .size = size };

	MUST(request(PREDJIT_IOC_RUN, &run));
	if (run.fault)
		errx(1, "instruction %u failed a guard", run.fault_insn);
	return run.result;
}

u32 reserve_free(void)
{
	struct predjit_target target;

	MUST(request(PREDJIT_IOC_TARGET, &target));
	return target.reserve_free;
}

int attach(int prog, int ifindex, enum predjit_direction direction, enum predjit_action action,
	   u32 flags)
{
	return request(PREDJIT_IOC_ATTACH, &(struct predjit_attach){
		.prog_fd = prog,
		.flags = flags,
		.ifindex = ifindex,
		.direction = direction,
		.action = action,
	});
}

int detach(int ifindex, enum predjit_direction direction)
{
	return request(PREDJIT_IOC_DETACH,
		       &(struct predjit_detach){ .ifindex = ifindex, .direction = direction });
}

static int count_entries(unsigned long number)
{
	struct predjit_list list = {};

	MUST(request(number, &list));
	return list.count;
}

int count_hooks(void)
{
	return count_entries(PREDJIT_IOC_LIST_HOOKS);
}

int count_boosts(void)
{
	return count_entries(PREDJIT_IOC_LIST_BOOSTS);
}

int list_handlers(struct predjit_hook **hooks)
{
	return MUST(pju_list(device(), PREDJIT_IOC_LIST_HOOKS, sizeof(**hooks), (void **)hooks));
}

struct predjit_hook read_hook(int ifindex, enum predjit_direction direction)
{
	struct predjit_hook found = {}, *hooks;
	int count = list_handlers(&hooks);

	while (count--)
		if (hooks[count].ifindex == (u32)ifindex && hooks[count].direction == direction)
			found = hooks[count];
	free(hooks);
	return found;
}

int insert_module(const char *file, const char *parameters)
{
	int fd = MUST(open(file, O_RDONLY | O_CLOEXEC));
	int error = syscall(SYS_finit_module, fd, parameters, 0) ? -errno : 0;

	close(fd);
	return error;
}

int remove_module(const char *name)
{
	return syscall(SYS_delete_module, name, O_NONBLOCK) ? -errno : 0;
}

void reload_predjit(const char *parameters)
{
	close_device();
	MUST(remove_module("predjit"));
	MUST(insert_module("predjit.ko", parameters));
}

bool write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	bool written = fd >= 0 && write(fd, text, strlen(text)) > 0;

	close(fd);
	return written;
}

bool child_succeeded(pid_t child)
{
	int status;

	MUST(waitpid(child, &status, 0));
	return !status;
}

void move_to_cpu(int cpu)
{
	cpu_set_t cpus = {};

	CPU_SET(cpu, &cpus);
	MUST(sched_setaffinity(0, sizeof(cpus), &cpus));
}

void stay_on_this_cpu(void)
{
	move_to_cpu(sched_getcpu());
}

void run_batch(const char *tool, const char *format, ...)
{
	FILE *commands = popen(tool, "w");
	va_list args;

	if (!commands)
		err(1, "popen");
	va_start(args, format);
	vfprintf(commands, format, args);
	va_end(args);
	fputc('\n', commands);
	if (pclose(commands))
		errx(1, "this failed: %s", format);
}

void enter_namespace(void)
{
	MUST(unshare(CLONE_NEWNET));
	/* IPv6, if the kernel has it, would send packets of its own. */
	write_file("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");
}

int open_packet_socket(int ifindex, u16 protocol)
{
	struct sockaddr_ll address = {
		.sll_family = AF_PACKET,
		.sll_protocol = htons(protocol),
		.sll_ifindex = ifindex,
	};
	int fd = MUST(socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0));
	int room = 8 * MAX_FRAME;

	MUST(setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)));
	MUST(bind(fd, (struct sockaddr *)&address, sizeof(address)));
	return fd;
}

void open_link(struct link *link)
{
	enter_namespace();
	/* Bringing far up first lets near transmit at once, without waiting for its carrier. */
	ip("link add near mtu 65535 type veth peer name far mtu 65535\n"
	   "link set far up\n"
	   "link set near up");
	link->near = if_nametoindex("near");
	link->far = if_nametoindex("far");
	link->sender = open_packet_socket(link->near, 0);
	link->receiver = open_packet_socket(link->far, TEST_PROTOCOL);
}

static int open_tun_device(int *ifindex, short flags)
{
	struct ifreq tunnel = { .ifr_name = "tunnel", .ifr_flags = flags | IFF_NO_PI };
	int fd;

	/* Until the driver is loaded, there is no node whose opening would load it. */
	if (access(TUN_DEVICE, F_OK) && system("modprobe tun"))
		errx(1, "the kernel lacks CONFIG_TUN");
	fd = MUST(open(TUN_DEVICE, O_RDWR | O_CLOEXEC));
	MUST(ioctl(fd, TUNSETIFF, &tunnel));
	ip("link set tunnel up");
	*ifindex = if_nametoindex("tunnel");
	return fd;
}

int open_tunnel(int *ifindex)
{
	return open_tun_device(ifindex, IFF_TUN);
}

int open_tap(int *ifindex)
{
	return open_tun_device(ifindex, IFF_TAP | IFF_VNET_HDR);
}

size_t fragmented_size(void)
{
	return getpagesize();
}

u8 *make_frame(size_t size, u8 last)
{
	static union {
		struct ethhdr header;
		u8 bytes[MAX_FRAME];
	} frame;

	for (size_t i = 0; i < size; i++)
		frame.bytes[i] = i * 7 + i / 256;
	memset(frame.header.h_dest, 0xff, ETH_ALEN);
	frame.header.h_proto = htons(TEST_PROTOCOL);
	frame.bytes[size - 1] = last;
	return frame.bytes;
}

void send_bytes(int sender, const void *frame, size_t size)
{
	if (write(sender, frame, size) < 0 && errno != ENOBUFS)
		err(1, "send");
}

void send_frame(const struct link *link, size_t size, u8 last)
{
	send_bytes(link->sender, make_frame(size, last), size);
}

int receive_last_byte(int receiver)
{
	static u8 frame[MAX_FRAME];
	struct pollfd readable = { .fd = receiver, .events = POLLIN };

	if (!MUST(poll(&readable, 1, PATIENCE_MS)))
		return -1;
	return frame[MUST(recv(receiver, frame, sizeof(frame), 0)) - 1];
}
