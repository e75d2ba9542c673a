# SPDX-License-Identifier: GPL-2.0
# The oracle, for the host tests and the kselftests. It needs tools/lib, libpcap and libelf.

oracle-cflags := -I$(PJ_ROOT)/selftests/oracle
oracle-sources := $(patsubst $(PJ_ROOT)/%,%,$(wildcard $(PJ_ROOT)/selftests/oracle/*.c))
