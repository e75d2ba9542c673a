# SPDX-License-Identifier: GPL-2.0
# An OpenWrt package, built from the checkout that holds this file.
# It is untested: it has never been through an OpenWrt build.

include $(TOPDIR)/rules.mk
include $(INCLUDE_DIR)/kernel.mk

PREDJIT_SOURCE := $(realpath $(CURDIR)/../..)

PKG_NAME := predjit
PKG_VERSION := $(shell cat $(PREDJIT_SOURCE)/packaging/version)
PKG_RELEASE := 1
PKG_LICENSE := GPL-2.0-only
PKG_LICENSE_FILES := COPYING

include $(INCLUDE_DIR)/package.mk

define KernelPackage/predjit
  SUBMENU := Network Support
  TITLE := Optimising BPF compiler
  DEPENDS := @(arm||mips||mipsel||mips64el||powerpc)
  KCONFIG := CONFIG_NETFILTER=y CONFIG_NETFILTER_INGRESS=y CONFIG_NETFILTER_EGRESS=y
  FILES := $(PKG_BUILD_DIR)/predjit.ko
  AUTOLOAD := $(call AutoProbe,predjit)
endef

define Package/predjit
  SECTION := net
  CATEGORY := Network
  TITLE := Attach and boost BPF programs with predjit
  DEPENDS := +kmod-predjit +libbpf +libelf +libpcap +zlib
endef

define Package/predjit/conffiles
/etc/predjit/
endef

define Build/Prepare
	$(CP) $(addprefix $(PREDJIT_SOURCE)/,COPYING Kbuild arch include kmod packaging tools) \
		$(PKG_BUILD_DIR)
endef

define Build/Compile
	+$(KERNEL_MAKE) $(PKG_JOBS) M=$(PKG_BUILD_DIR) modules
	+$(MAKE) $(PKG_JOBS) -C $(PKG_BUILD_DIR)/tools O=$(PKG_BUILD_DIR)/build \
		CAPSTONE=0 TARGETS=0 CC="$(TARGET_CC)" CFLAGS="$(TARGET_CFLAGS)" \
		CPPFLAGS="$(TARGET_CPPFLAGS)" LDFLAGS="$(TARGET_LDFLAGS)"
endef

define Package/predjit/install
	$(INSTALL_DIR) $(1)/usr/sbin $(1)/etc/predjit $(1)/etc/hotplug.d/iface
	$(INSTALL_BIN) $(PKG_BUILD_DIR)/build/predjit $(1)/usr/sbin
	$(INSTALL_CONF) $(PKG_BUILD_DIR)/packaging/handlers $(1)/etc/predjit
	$(INSTALL_DATA) ./files/hotplug $(1)/etc/hotplug.d/iface/90-predjit
endef

$(eval $(call KernelPackage,predjit))
$(eval $(call BuildPackage,predjit))
