// SPDX-License-Identifier: GPL-2.0
#include <sched.h>
#include <bpf/btf.h>
#include <netinet/in.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "transcript.h"

#define CGROUPS	"/sys/fs/cgroup"
#define CGROUP	CGROUPS "/predjit_test"

const char *const phase_names[] = { "before", "during", "after" };

static char transcript[1024];

void note(const char *format, ...)
{
	size_t length = strlen(transcript);
	va_list args;

	if (length)
		transcript[length++] = ' ';
	va_start(args, format);
	length += vsnprintf(transcript + length, sizeof(transcript) - length, format, args);
	va_end(args);
	if (length >= sizeof(transcript))
		errx(1, "the transcript is too long");
}

void note_result(long result)
{
	static const char *const names[] = {
		[EPERM] = "EPERM", [EACCES] = "EACCES",
		[EUNATCH] = "EUNATCH", [EISCONN] = "EISCONN",
	};

	if (result >= 0)
		note("+");
	else if (errno < (int)ARRAY_SIZE(names) && names[errno])
		note("%s", names[errno]);
	else
		note("(%m)");
}

char *take_transcript(void)
{
	char *copy = strdup(transcript);

	transcript[0] = 0;
	return copy;
}

int enter_cgroup(void)
{
	MUST(unshare(CLONE_NEWNS));
	MUST(mount(NULL, "/sys", NULL, MS_PRIVATE | MS_REC, NULL));
	MUST(mount("none", CGROUPS, "cgroup2", 0, NULL));
	/* A process cannot remove its own, so each test removes the last one's. */
	rmdir(CGROUP);
	MUST(mkdir(CGROUP, 0755));
	if (!write_file(CGROUP "/cgroup.procs", "0"))
		err(1, "entering " CGROUP);
	return MUST(open(CGROUP, O_DIRECTORY));
}

struct global {
	const struct bpf_map *map;
	u32 offset, size;
};

static struct global find_global(const struct bpf_object *object, const char *name)
{
	const struct btf *btf = bpf_object__btf(object);
	struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		u32 id = bpf_map__btf_value_type_id(map);
		const struct btf_type *section = btf__type_by_id(btf, id);

		for (int i = 0; btf_is_datasec(section) && i < btf_vlen(section); i++) {
			const struct btf_var_secinfo *variable = &btf_var_secinfos(section)[i];
			u32 its_name = btf__type_by_id(btf, variable->type)->name_off;

			if (!strcmp(btf__name_by_offset(btf, its_name), name))
				return (struct global){ map, variable->offset, variable->size };
		}
	}
	return (struct global){};
}

static u8 *read_section(const struct global *global)
{
	u8 *section = malloc(bpf_map__value_size(global->map));

	MUST(bpf_map_lookup_elem(bpf_map__fd(global->map), &(u32){ 0 }, section));
	return section;
}

u64 get_global(const struct bpf_object *object, const char *name)
{
	struct global global = find_global(object, name);
	u8 *section;
	u64 value;

	if (!global.map)
		errx(1, "%s has no variable %s", bpf_object__name(object), name);
	section = read_section(&global);
	value = pju_read_integer(section + global.offset, global.size, BYTE_ORDER == BIG_ENDIAN);
	free(section);
	return value;
}

void set_global(const struct bpf_object *object, const char *name, u32 value)
{
	struct global global = find_global(object, name);
	u8 *section;

	if (!global.map)
		return;
	if (global.size != sizeof(value))
		errx(1, "%s is no 32-bit variable", name);
	section = read_section(&global);
	memcpy(section + global.offset, &value, sizeof(value));
	MUST(bpf_map_update_elem(bpf_map__fd(global.map), &(u32){ 0 }, section, BPF_ANY));
	free(section);
}

struct sockaddr *ipv4_address(u32 address, u16 port)
{
	static struct sockaddr_in result;

	result = (struct sockaddr_in){ AF_INET, htons(port), { htonl(address) } };
	return (struct sockaddr *)&result;
}
