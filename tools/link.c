// SPDX-License-Identifier: GPL-2.0
#include <net/if_arp.h>

#include "link.h"
#include "output.h"

static const char *name_of(int type)
{
	return pcap_datalink_val_to_name(type) ?: "unknown";
}

int use_named_link(const struct arguments *args, struct setting *setting)
{
	const char *name = args->option[OPT_LINK];

	setting->link_type = name ? pcap_datalink_name_to_val(name) : DLT_EN10MB;
	if (setting->link_type < 0)
		return pju_fail(EINVAL, "unknown link type '%s'; try EN10MB or RAW", name);
	return 0;
}

static bool is_cooked(int type)
{
	return type == DLT_LINUX_SLL || type == DLT_LINUX_SLL2;
}

/* Changes the link type from the named one to @type, which the packets from @origin have. */
static int use_link(const struct arguments *args, const char *origin, int type,
		    struct setting *setting)
{
	const char *description = pcap_datalink_val_to_description_or_dlt(type);

	if (setting->link_type == type)
		return 0;
	if (args->option[OPT_LINK])
		return pju_fail(EINVAL, "%s has link type %s (%s), not %s", origin, name_of(type),
				description, name_of(setting->link_type));
	setting->link_type = type;

	/* Only an expression is compiled for the link type. */
	if (args->option[OPT_FILTER])
		return 0;
	if (is_cooked(type))
		complain("warning: %s has link type %s, a cooked header that no handler meets; %s",
			 origin, name_of(type), "capture on one Ethernet device, not on 'any'");
	else
		complain("warning: %s has link type %s (%s), not Ethernet; %s", origin,
			 name_of(type), description, "if the program expects that, give --link");
	return 0;
}

int use_capture_link(const struct arguments *args, struct setting *setting)
{
	return use_named_link(args, setting) ?:
	       use_link(args, args->option[OPT_PCAP], pcap_datalink(setting->capture), setting);
}

/*
 * What a handler sees, or -1 if libpcap's name for that is not known here. A
 * capture on the same device may have a made-up header instead.
 */
static int type_of_link(const struct predjit_link *link)
{
	if (link->header == PREDJIT_HEADER_ETHERNET)
		return DLT_EN10MB;
	if (link->header == PREDJIT_HEADER_NETWORK)
		return DLT_RAW;
	switch (link->type) {
	case ARPHRD_IEEE80211:
		return DLT_IEEE802_11;
	case ARPHRD_IEEE80211_PRISM:
		return DLT_PRISM_HEADER;
	case ARPHRD_IEEE80211_RADIOTAP:
		return DLT_IEEE802_11_RADIO;
	default:
		return -1;
	}
}

static int check_unknown_link(const struct arguments *args, const struct predjit_link *link,
			      int named)
{
	const char *device = args->subject;

	if (link->header == PREDJIT_HEADER_SWITCH) {
		if (!strncmp(name_of(named), "DSA_TAG_", strlen("DSA_TAG_")))
			return 0;
		return pju_fail(EINVAL, "frames on %s hold a switch's tag; %s", device,
				"attach to the switch's ports, or name a DSA_TAG type with --link");
	}
	if (named != DLT_EN10MB && named != DLT_RAW && !is_cooked(named))
		return 0;
	if (args->option[OPT_LINK] || args->option[OPT_FILTER])
		return pju_fail(EINVAL, "%s has a header of its own (ARPHRD %u), not %s; %s", device,
				link->type, name_of(named), "name its link type with --link");
	complain("warning: %s has a header of its own (ARPHRD %u), not Ethernet's", device,
		 link->type);
	return 0;
}

int use_device_link(const struct arguments *args, const struct predjit_link *link,
		    struct setting *setting)
{
	int type = type_of_link(link), err = use_named_link(args, setting);

	if (err)
		return err;
	if (type < 0)
		return check_unknown_link(args, link, setting->link_type);
	return use_link(args, args->subject, type, setting);
}
