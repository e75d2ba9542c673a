# SPDX-License-Identifier: GPL-2.0
# The compiler of expressions, and the few files of the module's compiler that it needs.

expression-sources := $(addprefix tools/filter/,can_match.c protochain.c terms.c words.c)
expression-compiler-sources := kmod/compiler/ir/resources.c \
	$(patsubst %,kmod/compiler/front/classic_%.c,blocks tests validate values)
