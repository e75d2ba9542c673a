// SPDX-License-Identifier: GPL-2.0
/* Creates and fills probe maps, and reads memory at addresses that are only guesses. */
#include <linux/fdtable.h>
#include <linux/mm.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "probe.h"
#include "probe_map.h"
#include "program.h"

PJ_IMPORT_NS(BPF_INTERNAL);

#define INSERT_TRIES	8

static int create(const struct pj_map_shape *shape, u32 entries, int inner_fd)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = shape->type;
	attr.map_flags = shape->flags;
	attr.key_size = shape->key_size;
	attr.value_size = shape->value_size;
	attr.max_entries = entries;
	attr.inner_map_fd = max(inner_fd, 0);
	strscpy(attr.map_name, "predjit_probe", sizeof(attr.map_name));
	return kern_sys_bpf(BPF_MAP_CREATE, &attr, sizeof(attr));
}

int pj_open_probe_map(struct pj_probe_map *probe, const struct pj_map_shape *shape, u32 entries)
{
	static const struct pj_map_shape inner = { BPF_MAP_TYPE_ARRAY, 0, sizeof(u32), sizeof(u32) };
	struct bpf_map *map;
	int fd, inner_fd = -1;

	probe->map = NULL;
	if (pj_is_map_of_maps(shape->type)) {
		inner_fd = create(&inner, 1, -1);
		if (inner_fd < 0)
			return inner_fd;
	}
	fd = create(shape, entries, inner_fd);
	map = fd < 0 ? ERR_PTR(fd) : bpf_map_get(fd);
	if (!IS_ERR(map)) {
		*probe = (struct pj_probe_map){ map, fd, inner_fd };
		return 0;
	}
	if (fd >= 0)
		close_fd(fd);
	if (inner_fd >= 0)
		close_fd(inner_fd);
	return PTR_ERR(map);
}

void pj_close_probe_map(struct pj_probe_map *probe)
{
	if (!probe->map)
		return;
	bpf_map_put(probe->map);
	close_fd(probe->fd);
	if (probe->inner_fd >= 0)
		close_fd(probe->inner_fd);
	probe->map = NULL;
}

int pj_probe_insert(const struct pj_probe_map *probe, const void *key)
{
	/* A per-CPU map reads this much. */
	int *value = kcalloc(num_possible_cpus(), round_up(probe->map->value_size, 8), PJ_GFP);
	int error, tries = INSERT_TRIES;
	union bpf_attr attr;

	if (!value)
		return -ENOMEM;
	if (probe->inner_fd >= 0)
		*value = probe->inner_fd;
	memset(&attr, 0, sizeof(attr));
	attr.map_fd = probe->fd;
	attr.key = (unsigned long)key;
	attr.value = (unsigned long)value;
	/* Without preallocation, elements come from a small cache that the next tick may refill. */
	while ((error = kern_sys_bpf(BPF_MAP_UPDATE_ELEM, &attr, sizeof(attr))) == -ENOMEM && --tries)
		schedule_timeout_uninterruptible(1);
	kfree(value);
	return error;
}

unsigned long pj_probe_lookup(const struct pj_probe_map *probe, void *key)
{
	void *value;

	local_bh_disable();
	rcu_read_lock();
	value = probe->map->ops->map_lookup_elem(probe->map, key);
	rcu_read_unlock();
	local_bh_enable();
	return (unsigned long)value;
}

u32 pj_probe_size(const struct pj_probe_map *probe)
{
	return virt_addr_valid(probe->map) ? min_t(size_t, ksize(probe->map), PAGE_SIZE) : 0;
}

/* Probe maps are small, so kmalloc() made them. Elsewhere, a read might disturb a device. */
bool pj_peek(void *bytes, unsigned long address, size_t size)
{
	void *start = (void *)address;

	return virt_addr_valid(start) && virt_addr_valid(start + size - 1) &&
	       !copy_from_kernel_nofault(bytes, start, size);
}

/* @size is at most a page. */
bool pj_is_readable(unsigned long address, size_t size)
{
	u8 byte;

	return pj_peek(&byte, address, 1) && pj_peek(&byte, address + size - 1, 1);
}

unsigned long pj_peek_word(unsigned long address)
{
	unsigned long word;

	return IS_ALIGNED(address, sizeof(word)) && pj_peek(&word, address, sizeof(word)) ? word : 0;
}

u32 pj_peek32(unsigned long address)
{
	u32 word;

	return IS_ALIGNED(address, sizeof(word)) && pj_peek(&word, address, sizeof(word)) ? word : 0;
}

bool pj_holds_bytes(unsigned long address, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		u8 byte;

		if (!pj_peek(&byte, address + i, 1) || byte != ((const u8 *)bytes)[i])
			return false;
	}
	return true;
}

bool pj_find_offset(u16 *offset, u32 end, u32 step, bool (*fits)(void *search), void *search)
{
	u32 count = 0, found = 0;

	for (*offset = 0; *offset < end; *offset += step) {
		if (fits(search)) {
			found = *offset;
			count++;
		}
	}
	*offset = found;
	return count == 1;
}
