/* SPDX-License-Identifier: GPL-2.0 */
/* What the programs of kfuncs.bpf.c find in their packet, which is of zeros otherwise. */
#ifndef KFUNCS_H
#define KFUNCS_H

#define INPUT_OFFSET	24

struct input {
	__s32 start, end;
	__u64 id;
};

#endif
