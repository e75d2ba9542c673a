# SPDX-License-Identifier: GPL-2.0
# The compiler's sources, relative to $(PJ_ROOT), for Kbuild and for host builds.

pj-sources = $(patsubst $(PJ_ROOT)/%,%,$(sort $(wildcard $(addprefix $(PJ_ROOT)/,$(1)))))
pj-compiler-sources := $(call pj-sources,kmod/compiler/*.c kmod/compiler/*/*.c)
pj-backend-sources = $(call pj-sources,arch/$(1)/*.c)
