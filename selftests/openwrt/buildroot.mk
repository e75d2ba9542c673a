# SPDX-License-Identifier: GPL-2.0
# Stands in for OpenWrt's build system, to run the recipe's steps for the command. It is run in the
# recipe's folder, with O, CC, LDFLAGS, and ROOT for the package's files.

TOPDIR := $(O)
INCLUDE_DIR := $(O)
PKG_BUILD_DIR := $(O)/predjit
TARGET_CC := $(CC)
# OpenWrt builds packages for a 24K as MIPS16.
TARGET_CFLAGS := -Os -mips16 -minterlink-mips16 -Werror
TARGET_LDFLAGS := $(LDFLAGS)
# The harness has built the module.
KERNEL_MAKE := :
CP := cp -fpR
INSTALL_DIR := install -d
INSTALL_BIN := install
INSTALL_CONF := install -m 600
INSTALL_DATA := install -m 644

package:
	mkdir -p $(PKG_BUILD_DIR)
	$(Build/Prepare)
	$(Build/Compile)
	$(call Package/predjit/install,$(ROOT))

# What the recipe includes is empty here.
$(O)/%.mk:
	install -D /dev/null $@

include Makefile

.PHONY: package
