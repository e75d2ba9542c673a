// SPDX-License-Identifier: GPL-2.0
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>
#include <unistd.h>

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

/* Only an expression is compiled for the link type. Other programs mostly assume Ethernet. */
static bool may_be_misled(const struct arguments *args, int type)
{
	return type != DLT_EN10MB && !args->option[OPT_FILTER] && !args->option[OPT_LINK];
}

int use_capture_link(const struct arguments *args, struct setting *setting)
{
	const char *path = args->option[OPT_PCAP];
	int type = pcap_datalink(setting->capture), err = use_named_link(args, setting);

	if (err)
		return err;
	if (args->option[OPT_LINK] && setting->link_type != type)
		return pju_fail(EINVAL, "%s has link type %s, not %s", path, name_of(type),
				name_of(setting->link_type));
	setting->link_type = type;
	if (!may_be_misled(args, type))
		return 0;
	if (type == DLT_LINUX_SLL || type == DLT_LINUX_SLL2)
		complain("warning: %s has link type %s, a cooked header that no handler meets; %s",
			 path, name_of(type), "capture on one Ethernet device, not on 'any'");
	else
		complain("warning: %s has link type %s (%s), not Ethernet; %s", path, name_of(type),
			 pcap_datalink_val_to_description_or_dlt(type),
			 "if the program expects that, say so with --link");
	return 0;
}

/*
 * libpcap would capture on some devices behind a made-up header, but a handler
 * sees the device's own.
 */
static int device_link_type(const char *device)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), err = 0;
	struct ifreq request = {};

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", device);
	if (fd < 0 || ioctl(fd, SIOCGIFHWADDR, &request))
		err = pju_fail(errno, "%s: %m", device);
	close(fd);
	if (err)
		return err;

	switch (request.ifr_hwaddr.sa_family) {
	case ARPHRD_ETHER:
	case ARPHRD_LOOPBACK:
		return DLT_EN10MB;
	case ARPHRD_NONE:
	case ARPHRD_RAWIP:
	case ARPHRD_PPP:
	case ARPHRD_TUNNEL:
	case ARPHRD_TUNNEL6:
	case ARPHRD_SIT:
		return DLT_RAW;
	case ARPHRD_IEEE80211:
		return DLT_IEEE802_11;
	case ARPHRD_IEEE80211_RADIOTAP:
		return DLT_IEEE802_11_RADIO;
	default:
		return pju_fail(EOPNOTSUPP, "%s: unknown link type %u; name it with --link", device,
				request.ifr_hwaddr.sa_family);
	}
}

int use_device_link(const struct arguments *args, struct setting *setting)
{
	if (args->option[OPT_LINK] || !args->option[OPT_FILTER])
		return use_named_link(args, setting);
	setting->link_type = device_link_type(setting->device);
	return min(setting->link_type, 0);
}
