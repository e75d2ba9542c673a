// SPDX-License-Identifier: GPL-2.0
/*
 * if_nametoindex() knows only names of up to 15 bytes, and takes the address label
 * eth0:1 for eth0. Netlink does neither.
 */
#include <linux/rtnetlink.h>
#include <sys/socket.h>
#include <unistd.h>

#include "error.h"
#include "netdev.h"

#define MAX_NAME_SIZE 128		/* ALTIFNAMSIZ */

/* Returns the device's index. */
static int ask_kernel(int fd, const char *name)
{
	struct {
		struct nlmsghdr header;
		struct ifinfomsg link;
		struct rtattr attribute;
		char name[MAX_NAME_SIZE];
	} request = {
		.header = { .nlmsg_type = RTM_GETLINK, .nlmsg_flags = NLM_F_REQUEST },
		.attribute = { RTA_LENGTH(strlen(name) + 1), IFLA_ALT_IFNAME },
	};
	/* The rest of the reply is cut off. */
	struct {
		struct nlmsghdr header;
		union {
			struct ifinfomsg link;
			int error;
		};
	} reply;

	if (snprintf(request.name, sizeof(request.name), "%s", name) >= sizeof(request.name))
		return -ENODEV;
	request.header.nlmsg_len = NLMSG_LENGTH(sizeof(request.link) + request.attribute.rta_len);
	if (send(fd, &request, request.header.nlmsg_len, 0) < 0 ||
	    recv(fd, &reply, sizeof(reply), 0) < 0)
		return -errno;
	return reply.header.nlmsg_type == NLMSG_ERROR ? reply.error : reply.link.ifi_index;
}

int find_device(const char *name, u32 *ifindex)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE), found;

	if (fd < 0)
		return pju_fail(errno, "netlink: %m");
	found = ask_kernel(fd, name);
	close(fd);
	if (found == -ENODEV && strchr(name, ':'))
		return pju_fail(ENODEV, "'%s' is no device but an address label; %s '%.*s'", name,
				"a handler would see all the traffic of", (int)strcspn(name, ":"),
				name);
	if (found == -ENODEV)
		return pju_fail(ENODEV, "no such device '%s'; 'ip link' names them", name);
	if (found < 0)
		return pju_fail(-found, "%s: %s", name, strerror(-found));
	*ifindex = found;
	return 0;
}
