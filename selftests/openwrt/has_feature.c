// SPDX-License-Identifier: GPL-2.0
/* has_feature DEVICE FEATURE: succeeds if that offload is on. The board has no ethtool. */
#include <err.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>

#define MAX_FEATURES 256

static void ethtool(const char *device, void *command)
{
	struct ifreq request = { .ifr_data = command };

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", device);
	if (ioctl(socket(AF_INET, SOCK_DGRAM, 0), SIOCETHTOOL, &request))
		err(2, "%s", device);
}

int main(int argc, char **argv)
{
	struct {
		struct ethtool_gstrings header;
		char text[MAX_FEATURES][ETH_GSTRING_LEN];
	} names = { { ETHTOOL_GSTRINGS, ETH_SS_FEATURES } };
	struct {
		struct ethtool_gfeatures header;
		struct ethtool_get_features_block blocks[MAX_FEATURES / 32];
	} features = { { ETHTOOL_GFEATURES, MAX_FEATURES / 32 } };

	if (argc != 3)
		errx(2, "usage: has_feature DEVICE FEATURE");
	ethtool(argv[1], &names);
	ethtool(argv[1], &features);
	for (unsigned int bit = 0; bit < names.header.len; bit++)
		if (!strcmp(names.text[bit], argv[2]))
			return !(features.blocks[bit / 32].active >> bit % 32 & 1);
	errx(2, "the kernel has no feature %s", argv[2]);
}
