# SPDX-License-Identifier: GPL-2.0
#   make deb [O=dir]                Debian packages, for this machine's architecture
#   make deb DEBIAN_ARCH=a [O=dir]  the same for another one, on Debian 12
#   make install-dkms [DESTDIR=]    the module's sources, as /usr/src/predjit-VERSION
#   make install-service [DESTDIR=] the systemd units, for handlers and for boosting

PJ_ROOT := $(abspath $(CURDIR)/..)
O ?= $(PJ_ROOT)/build/deb
VERSION := $(file < version)
SOURCE := $(DESTDIR)/usr/src/predjit-$(VERSION)
TREE := $(O)/predjit-$(VERSION)
build-package := $(if $(DEBIAN_ARCH),$(CURDIR)/cross-build $(DEBIAN_ARCH),dpkg-buildpackage)

# copy PATHS,FOLDER: sources only, in case the module was built in the tree.
copy = mkdir -p $(2) && tar -C $(PJ_ROOT) -c --exclude='*.o' --exclude='.*' \
	--exclude='*.mod*' $(1) | tar -C $(2) -x --no-same-owner

deb:
	rm -rf $(TREE)
	$(call copy,COPYING Kbuild Makefile arch docs examples include kmod packaging tools,$(TREE))
	cp -r debian $(TREE)
	cd $(TREE) && env -u MAKEFLAGS -u O $(build-package) --no-sign

# The command's sources come along, so that both can be built for a board that is not Debian's.
install-dkms:
	$(call copy,Kbuild Makefile arch include kmod tools packaging/version,$(SOURCE))
	sed 's/#MODULE_VERSION#/$(VERSION)/' dkms.conf >$(SOURCE)/dkms.conf

install-service:
	install -D -m 644 -t $(DESTDIR)/lib/systemd/system predjit.service predjit-boost.service
	test -e $(DESTDIR)/etc/predjit/handlers || \
		install -D -m 644 handlers $(DESTDIR)/etc/predjit/handlers

.PHONY: deb install-dkms install-service
