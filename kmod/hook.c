// SPDX-License-Identifier: GPL-2.0
/*
 * Handlers on network devices. A hook stays registered with netfilter while its
 * handler is replaced, so each packet meets exactly one of the two. The RTNL
 * lock guards the list; a hook holds no reference, and goes with its device.
 */
#include <linux/netdevice.h>
#include <linux/nsproxy.h>
#include <linux/rtnetlink.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "handler.h"
#include "hook.h"

struct hook {
	struct pj_handler __rcu *handler;
	enum predjit_direction direction;
	struct nf_hook_ops ops;
	struct list_head node;
	struct rcu_head rcu;
};

static LIST_HEAD(hooks);

static struct hook *find_hook(const struct net_device *dev, enum predjit_direction direction)
{
	struct hook *hook;

	list_for_each_entry(hook, &hooks, node)
		if (hook->ops.dev == dev && hook->direction == direction)
			return hook;
	return NULL;
}

static int add_hook(struct net_device *dev, enum predjit_direction direction,
		    struct pj_handler *handler)
{
	struct hook *hook = kzalloc(sizeof(*hook), GFP_KERNEL);
	bool ingress = direction == PREDJIT_INGRESS;
	int error;

	if (!hook)
		return -ENOMEM;
	RCU_INIT_POINTER(hook->handler, handler);
	hook->direction = direction;
	hook->ops = (struct nf_hook_ops) {
		/* As for a packet socket, a tunnel's outer header is not a link header. */
		.hook = ingress && dev_has_header(dev) ? pj_handle_pulled : pj_handle_whole,
		.priv = &hook->handler,
		.dev = dev,
		.pf = NFPROTO_NETDEV,
		.hooknum = ingress ? NF_NETDEV_INGRESS : NF_NETDEV_EGRESS,
		/* Ahead of flowtables and chains, which may take a packet away. */
		.priority = INT_MIN,
	};

	error = nf_register_net_hook(dev_net(dev), &hook->ops);
	if (error)
		kfree(hook);
	else
		list_add_tail(&hook->node, &hooks);
	return error;
}

static int remove_hook(struct net_device *dev, enum predjit_direction direction)
{
	struct hook *hook = find_hook(dev, direction);

	if (!hook)
		return -ENOENT;
	nf_unregister_net_hook(dev_net(dev), &hook->ops);
	list_del(&hook->node);
	pj_handler_retire(rtnl_dereference(hook->handler));
	kfree_rcu(hook, rcu);
	return 0;
}

static struct net_device *find_device(u32 ifindex)
{
	return __dev_get_by_index(current->nsproxy->net_ns, ifindex);
}

int pj_hook_attach(struct predjit_prog *prog, const struct predjit_attach *attach)
{
	struct pj_handler *unused, *handler = pj_handler_create(prog, attach);
	struct net_device *dev;
	struct hook *hook;
	int error = 0;

	if (!handler)
		return -ENOMEM;

	rtnl_lock();
	dev = find_device(attach->ifindex);
	hook = find_hook(dev, attach->direction);
	if (!dev) {
		error = -ENODEV;
		unused = handler;
	} else if (!hook) {
		error = add_hook(dev, attach->direction, handler);
		unused = error ? handler : NULL;
	} else if (attach->flags & PREDJIT_ATTACH_REPLACE) {
		unused = rcu_replace_pointer(hook->handler, handler, lockdep_rtnl_is_held());
	} else {
		error = -EEXIST;
		unused = handler;
	}
	rtnl_unlock();

	if (unused)
		pj_handler_retire(unused);
	return error;
}

int pj_hook_detach(u32 ifindex, enum predjit_direction direction)
{
	struct net_device *dev;
	int error;

	rtnl_lock();
	dev = find_device(ifindex);
	error = dev ? remove_hook(dev, direction) : -ENODEV;
	rtnl_unlock();
	return error;
}

void *pj_hook_snapshot(u32 *count)
{
	const struct net *net = current->nsproxy->net_ns;
	struct predjit_hook *entries, *entry;
	struct hook *hook;

	rtnl_lock();
	*count = 0;
	list_for_each_entry(hook, &hooks, node)
		*count += net_eq(dev_net(hook->ops.dev), net);

	entries = kvcalloc(*count, sizeof(*entries), GFP_KERNEL);
	entry = entries;
	list_for_each_entry(hook, &hooks, node) {
		const struct net_device *dev = hook->ops.dev;

		if (!entries || !net_eq(dev_net(dev), net))
			continue;
		entry->ifindex = dev->ifindex;
		entry->direction = hook->direction;
		strscpy(entry->device, dev->name, sizeof(entry->device));
		pj_handler_describe(rtnl_dereference(hook->handler), entry++);
	}
	rtnl_unlock();
	return entries;
}

/* A device is also unregistered when it leaves its namespace. */
static int device_event(struct notifier_block *block, unsigned long event, void *info)
{
	if (event == NETDEV_UNREGISTER) {
		remove_hook(netdev_notifier_info_to_dev(info), PREDJIT_INGRESS);
		remove_hook(netdev_notifier_info_to_dev(info), PREDJIT_EGRESS);
	}
	return NOTIFY_DONE;
}

static struct notifier_block notifier = { .notifier_call = device_event };

int __init pj_hooks_init(void)
{
	return register_netdevice_notifier(&notifier);
}

void pj_hooks_exit(void)
{
	/* This replays NETDEV_UNREGISTER for every device. */
	unregister_netdevice_notifier(&notifier);
	WARN_ON(!list_empty(&hooks));
	pj_handlers_exit();
}
