# SPDX-License-Identifier: GPL-2.0
# Static libraries for a board, into lib/ and include/ of the current folder. Their configure
# scripts would take longer than the compiler does, and there are only two C libraries.
# The caller names each source folder: ZLIB, ELFUTILS, LIBBPF, LIBPCAP and CAPSTONE.

CC := $(CROSS_COMPILE)gcc
AR := $(CROSS_COMPILE)ar
CFLAGS := -O1 -w -fno-pie -pipe -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64
LIBC := glibc

glibc-elf-flags := -DHAVE_ERROR_H -DHAVE_DECL_RAWMEMCHR
glibc-pcap-flags := -DHAVE_GNU_STRERROR_R
musl-elf-flags := -DHAVE_ERR_H
musl-pcap-flags := -DHAVE_POSIX_STRERROR_R

all:

# $(call library,NAME,SOURCES,FLAGS)
define library
all: lib/lib$(1).a
lib/lib$(1).a: $(patsubst %.c,objects/$(1)/%.o,$(2))
	$(AR) rcs $$@ $$^
objects/$(1)/%.o: %.c | headers
	@mkdir -p $$(@D)
	$(CC) $(CFLAGS) $(3) -Iinclude -c -o $$@ $$<
endef

headers:
	install -d lib include/bpf objects
	cp $(ZLIB)/{zlib,zconf}.h $(ELFUTILS)/libelf/{libelf,gelf}.h $(LIBPCAP)/pcap.h include
	cp -r $(LIBPCAP)/pcap $(CAPSTONE)/include/capstone include
	cp $(LIBBPF)/src/{bpf*,btf,libbpf,libbpf_common,libbpf_legacy,libbpf_version}.h include/bpf

$(eval $(call library,z,$(wildcard $(ZLIB)/*.c),-DHAVE_UNISTD_H))

elf-flags := -I. -I$(ELFUTILS)/lib -I$(ELFUTILS)/libelf -DHAVE_CONFIG_H $($(LIBC)-elf-flags) \
	$(foreach name,MEMPCPY MEMRCHR POWEROF2 REALLOCARRAY,-DHAVE_DECL_$(name))
$(eval $(call library,elf,$(wildcard $(ELFUTILS)/libelf/*.c),$(elf-flags)))

headers: config.h
config.h:
	echo "#include <eu-config.h>" >$@

bpf-flags := -I$(LIBBPF)/include -I$(LIBBPF)/include/uapi
$(eval $(call library,bpf,$(wildcard $(LIBBPF)/src/*.c),$(bpf-flags)))

pcap-sources := grammar.c scanner.c $(patsubst %,$(LIBPCAP)/%.c,bpf_dump bpf_filter bpf_image \
	etherent fad-getad fmtutils gencode missing/strlcat missing/strlcpy nametoaddr optimize \
	pcap pcap-common pcap-linux pcap-usb-linux-common pcap-util savefile sf-pcap sf-pcapng)
pcap-flags := -I. -I$(LIBPCAP) -DBUILDING_PCAP -DINET6 $($(LIBC)-pcap-flags) \
	-DPACKAGE_VERSION='"$(file <$(LIBPCAP)/VERSION)"' \
	$(addprefix -DHAVE_,ASPRINTF FSEEKO LINUX_NET_TSTAMP_H SOCKLEN_T STRERROR \
	STRTOK_R STRUCT_SOCKADDR_STORAGE STRUCT_TPACKET_AUXDATA_TP_VLAN_TCI UNISTD_H VASPRINTF)
$(eval $(call library,pcap,$(pcap-sources),$(pcap-flags)))

headers: grammar.c scanner.c
grammar.c:
	sed 's/@REENTRANT_PARSER@/%define api.pure/' $(LIBPCAP)/grammar.y.in >grammar.y
	bison -p pcap_ -d -o $@ grammar.y
scanner.c:
	flex -P pcap_ --header-file=scanner.h --nounput -o $@ $(LIBPCAP)/scanner.l

capstone-arm := ARM
capstone-mips := Mips
capstone-powerpc := PowerPC
capstone-sources := $(wildcard $(CAPSTONE)/*.c $(CAPSTONE)/arch/$(capstone-$(ARCH))/*.c)
capstone-flags := -DCAPSTONE_USE_SYS_DYN_MEM -DCAPSTONE_HAS_$(shell echo $(ARCH) | tr a-z A-Z)
$(eval $(call library,capstone,$(capstone-sources),$(capstone-flags)))

.PHONY: all headers
