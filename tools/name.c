// SPDX-License-Identifier: GPL-2.0
#include <zlib.h>

#include "name.h"

static u32 checksum(const void *bytes, size_t size)
{
	return crc32(0, bytes, size);
}

const char *file_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

void name_from_text(char name[PREDJIT_NAME_SIZE], const char *text)
{
	int kept = PREDJIT_NAME_SIZE - sizeof("...01234567");

	if (snprintf(name, PREDJIT_NAME_SIZE, "%s", text) < PREDJIT_NAME_SIZE)
		return;
	/* Cut between two UTF-8 characters. */
	while (kept && (text[kept] & 0xc0) == 0x80)
		kept--;
	snprintf(name + kept, PREDJIT_NAME_SIZE - kept, "...%08x", checksum(text, strlen(text)));
}

/* The folder of a relative @path, without a final slash. The caller frees it. */
static char *absolute_folder(const char *path)
{
	char *relative = strndup(path, file_name(path) - path);
	char *folder = relative ? realpath(*relative ? relative : ".", NULL) : NULL;

	free(relative);
	if (folder && !strcmp(folder, "/"))
		*folder = '\0';
	return folder;
}

int name_from_file(char name[PREDJIT_NAME_SIZE], const char *path, const char *function)
{
	char *folder = *path == '/' ? strndup(path, file_name(path) - path - 1) :
				      absolute_folder(path);
	char *text;
	int length;

	if (!folder)
		return pju_fail(errno, "%s: %m", path);
	length = asprintf(&text, "%s/%s%s%s", folder, file_name(path), function ? ":" : "",
			  function ?: "");
	free(folder);
	if (length < 0)
		return pju_no_memory();
	name_from_text(name, text);
	free(text);
	return 0;
}

void name_from_code(char name[PREDJIT_NAME_SIZE], const struct pju_program *program)
{
	snprintf(name, PREDJIT_NAME_SIZE, "%s:%08x",
		 program->door == PJ_DOOR_CLASSIC ? "classic" : "hex",
		 checksum(program->insns, program->count * sizeof(*program->insns)));
}

bool name_ends_with(const char *name, const char *wanted)
{
	size_t length = strlen(name), end;

	if (!strncmp(wanted, "./", 2))
		wanted += 2;
	end = strlen(wanted);
	return *name == '/' && end < length && name[length - end - 1] == '/' &&
	       !strcmp(name + length - end, wanted);
}
