/* SPDX-License-Identifier: GPL-2.0 */
/* libFuzzer's interface, for which it has no header in C. */
#ifndef LIBFUZZER_H
#define LIBFUZZER_H

#include "env.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const u8 *data, size_t size);
size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t max_size, unsigned int seed);
size_t LLVMFuzzerMutate(u8 *data, size_t size, size_t max_size);

#endif
