/* SPDX-License-Identifier: GPL-2.0 */
/* Names of handlers. One replaces another of its name, so two rules must never share one. */
#ifndef NAME_H
#define NAME_H

#include "device.h"

/* @text, or if that is too long, its start and a checksum of the whole. */
void name_from_text(char name[PREDJIT_NAME_SIZE], const char *text);

/* The absolute path, and ":@function" unless that is NULL. */
int name_from_file(char name[PREDJIT_NAME_SIZE], const char *path, const char *function);

/* "hex:" or "classic:", and a checksum of the code. */
void name_from_code(char name[PREDJIT_NAME_SIZE], const struct pju_program *program);

/* Is @name a path of which @wanted leaves out some leading folders? */
bool name_ends_with(const char *name, const char *wanted);

/* The last part of @path. */
const char *file_name(const char *path);

#endif
