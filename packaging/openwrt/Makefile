# SPDX-License-Identifier: GPL-2.0
# An OpenWrt package, built from the checkout that holds this file.
# It has not been through an OpenWrt build.

include $(TOPDIR)/rules.mk
include $(INCLUDE_DIR)/kernel.mk

PREDJIT_ROOT:=$(realpath $(CURDIR)/../..)
PREDJIT_SOURCES:=$(addprefix $(PREDJIT_ROOT)/,COPYING Kbuild arch include kmod packaging tools)

PKG_NAME:=predjit
PKG_VERSION:=$(shell cat $(PREDJIT_ROOT)/packaging/version)
PKG_RELEASE:=2

PKG_MAINTAINER:=predjit maintainers <maintainers@predjit.invalid>
PKG_LICENSE:=GPL-2.0-only
PKG_LICENSE_FILES:=COPYING

PKG_FILE_DEPENDS:=$(PREDJIT_SOURCES)
PKG_BUILD_PARALLEL:=1
# The command is built beside the module, so once for each target.
PKG_FLAGS:=nonshared

include $(INCLUDE_DIR)/package.mk
# libelf may need libintl, which the linker must find.
include $(INCLUDE_DIR)/nls.mk

# Big-endian ARM and PPC64 are armeb and powerpc64. Gemini's CPU is an ARMv4.
PREDJIT_TARGETS:=@(arm||mips||mipsel||mips64||mips64el||powerpc) @!TARGET_gemini

define KernelPackage/predjit
  SUBMENU:=Network Support
  TITLE:=Optimising BPF compiler
  DEPENDS:=$(PREDJIT_TARGETS)
  KCONFIG:= \
	CONFIG_BPF_SYSCALL=y \
	CONFIG_NETFILTER=y \
	CONFIG_NETFILTER_EGRESS=y \
	CONFIG_NETFILTER_INGRESS=y
  FILES:=$(PKG_BUILD_DIR)/predjit.ko
  AUTOLOAD:=$(call AutoProbe,predjit)
endef

define KernelPackage/predjit/description
  Compiles eBPF programs and tcpdump filters to native code for ARM, MIPS and
  PowerPC, inside an unpatched kernel.
endef

define Package/predjit
  SECTION:=net
  CATEGORY:=Network
  TITLE:=Attach and boost BPF programs
  DEPENDS:=$(PREDJIT_TARGETS) +kmod-predjit +libbpf +libelf +libpcap +zlib
endef

define Package/predjit/description
  The predjit command, and a service that attaches packet handlers and speeds
  up the BPF programs that other packages load.
endef

define Package/predjit/conffiles
/etc/config/predjit
/etc/predjit/
endef

define Build/Prepare
	$(CP) $(PREDJIT_SOURCES) $(PKG_BUILD_DIR)/
endef

define Build/Compile
	+$(KERNEL_MAKE) $(PKG_JOBS) M="$(PKG_BUILD_DIR)" modules
	+$(MAKE) $(PKG_JOBS) -C $(PKG_BUILD_DIR)/tools O=$(PKG_BUILD_DIR)/build \
		CAPSTONE=0 TARGETS=0 CC="$(TARGET_CC)" CFLAGS="$(TARGET_CFLAGS)" \
		CPPFLAGS="$(TARGET_CPPFLAGS)" LDFLAGS="$(TARGET_LDFLAGS)"
endef

define Package/predjit/install
	$(INSTALL_DIR) $(1)/usr/sbin
	$(INSTALL_BIN) $(PKG_BUILD_DIR)/build/predjit $(1)/usr/sbin/predjit
	$(INSTALL_DIR) $(1)/etc/config $(1)/etc/predjit $(1)/etc/init.d
	$(INSTALL_CONF) ./files/predjit.config $(1)/etc/config/predjit
	$(INSTALL_CONF) $(PKG_BUILD_DIR)/packaging/handlers $(1)/etc/predjit/handlers
	$(INSTALL_BIN) ./files/predjit.init $(1)/etc/init.d/predjit
	$(INSTALL_DIR) $(1)/etc/hotplug.d/iface $(1)/etc/hotplug.d/net
	$(INSTALL_DATA) ./files/restore.hotplug $(1)/etc/hotplug.d/net/10-predjit
	$(INSTALL_DATA) ./files/restore.hotplug $(1)/etc/hotplug.d/iface/10-predjit
	$(INSTALL_DATA) ./files/handlers.hotplug $(1)/etc/hotplug.d/iface/90-predjit
endef

$(eval $(call KernelPackage,predjit))
$(eval $(call BuildPackage,predjit))
