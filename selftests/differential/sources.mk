# SPDX-License-Identifier: GPL-2.0
# What the host and the boards share. It needs tools/lib, libpcap and libelf.

suite-folders := $(addprefix $(PJ_ROOT)/selftests/differential/,reference generators suites)
suite-cflags := $(addprefix -I,$(suite-folders))
suite-sources := $(patsubst $(PJ_ROOT)/%,%,$(wildcard $(suite-folders:%=%/*.c)))
