# SPDX-License-Identifier: GPL-2.0
# What compiles and runs a trial on the host. It needs the oracle and Capstone.

host-sources := selftests/compiler/meaning.c $(addprefix selftests/host/,compile.c emulated.c \
	mock_kernel.c worker.c ir_calls.c ir_check.c ir_claims.c ir_memory.c ir_run.c ir_snapshot.c)
