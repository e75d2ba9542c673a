# SPDX-License-Identifier: GPL-2.0
# What compiles and runs a trial on the host. It needs ../sources.mk and Capstone.

decoder-sources := $(addprefix kmod/boost/,decode.c calls.c depth.c)
mock-sources := $(addprefix selftests/differential/host/,mock_heap.c mock_kernel.c mock_verifier.c)
host-sources := $(mock-sources) selftests/unit/meaning.c
host-sources += selftests/differential/host/callbacks.c
host-sources += $(addprefix selftests/differential/host/,compile.c emulated.c expansions.c \
	worker.c ir_calls.c ir_check.c ir_claims.c ir_memory.c ir_run.c ir_snapshot.c)
