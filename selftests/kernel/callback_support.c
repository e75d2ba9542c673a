// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>

#include "callback_support.h"

/* Only the PowerPC JITs compile callbacks so far, and the interpreter cannot run them. */
static bool loads_callbacks(void)
{
	libbpf_print_fn_t print = libbpf_set_print(NULL);
	struct bpf_object *object = bpf_object__open("timers.bpf.o");
	int error = object ? bpf_object__load(object) : -errno;

	bpf_object__close(object);
	libbpf_set_print(print);
#ifdef __powerpc__
	if (error)
		errx(1, "timers.bpf.o: %s", strerror(-error));
#endif
	return !error;
}

const char *allow_callbacks(int *old_jit)
{
	const char *obstacle = choose_kernel_jit(true, old_jit);

	if (obstacle || loads_callbacks())
		return obstacle;
	set_jit("enable", *old_jit);
	return "this kernel loads no program with a callback";
}

struct exchange *map_exchange(const struct bpf_object *object)
{
	void *exchange = mmap(NULL, sizeof(struct exchange), PROT_READ | PROT_WRITE, MAP_SHARED,
			      bpf_object__find_map_fd_by_name(object, ".bss"), 0);

	if (exchange == MAP_FAILED)
		err(1, "mapping a program's variables");
	return exchange;
}

/* Linux 7.3 allocates them without a lock, which fails on a CPU that cannot swap two words. */
const char *find_timer_obstacle(void)
{
	struct bpf_object *object = load_object("timers.bpf.o");
	struct exchange io;

	verdict(program_fd(object, "start_timer"), 0);
	MUST(bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(object, ".bss"), &(u32){ 0 }, &io));
	bpf_object__close(object);
	return io.result == -ENOMEM ? "this kernel cannot allocate a timer" : NULL;
}
