/* SPDX-License-Identifier: GPL-2.0 */
/* Link types, as libpcap's DLT_*: what a program finds at the start of its buffer. */
#ifndef LINK_H
#define LINK_H

#include "source.h"

/* Each sets setting->link_type. This one takes it from --link, or else is Ethernet. */
int use_named_link(const struct arguments *args, struct setting *setting);

/* These check that --link fits, and tell if a program for Ethernet would be misled. */
int use_capture_link(const struct arguments *args, struct setting *setting);
int use_device_link(const struct arguments *args, const struct predjit_link *link,
		    struct setting *setting);

#endif
