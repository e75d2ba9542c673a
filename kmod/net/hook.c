// SPDX-License-Identifier: GPL-2.0
/*
 * The lists of handlers on network devices. Each change to a list moves one link,
 * so a packet meets the list either as it was or as it becomes. The RTNL lock
 * guards all lists. A hook holds no reference, and goes with its device.
 */
#include <linux/netdevice.h>
#include <linux/nsproxy.h>
#include <linux/rtnetlink.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "datapath.h"
#include "hook.h"
#include "ifb.h"
#include "judge.h"
#include "link.h"

#define for_each_handler(handler, hook) \
	for (handler = rtnl_dereference((hook)->first); handler; handler = next_of(handler))

static LIST_HEAD(hooks);

static struct pj_handler *next_of(const struct pj_handler *handler)
{
	return rtnl_dereference(handler->next);
}

static struct pj_hook *find_hook(const struct net_device *dev, enum predjit_direction direction)
{
	struct pj_hook *hook;

	list_for_each_entry(hook, &hooks, node)
		if (hook->ops.dev == dev && hook->direction == direction)
			return hook;
	return NULL;
}

static bool is_in(const struct pj_hook *hook, const struct net *net)
{
	return net_eq(dev_net(hook->ops.dev), net);
}

static bool has_hooks(const struct net *net)
{
	struct pj_hook *hook;

	list_for_each_entry(hook, &hooks, node)
		if (is_in(hook, net))
			return true;
	return false;
}

static u32 count_handlers(const struct pj_hook *hook)
{
	struct pj_handler *handler;
	u32 count = 0;

	for_each_handler(handler, hook)
		count++;
	return count;
}

/* The pointer to the handler of this name, or else the NULL that ends the list. */
static struct pj_handler __rcu **find_name(struct pj_hook *hook, const char *name)
{
	struct pj_handler __rcu **link = &hook->first;
	struct pj_handler *handler;

	while ((handler = rtnl_dereference(*link)) && strcmp(handler->name, name))
		link = &handler->next;
	return link;
}

/* Publishes @handler, whose next is set, at @link. Then updates the hook's fast paths. */
static void set_link(struct pj_hook *hook, struct pj_handler __rcu **link,
		     struct pj_handler *handler)
{
	enum pj_fast_path path;
	struct pj_handler *first;

	rcu_assign_pointer(*link, handler);
	first = rtnl_dereference(hook->first);
	path = next_of(first) ? PJ_FAST_NONE : first->fast_path;
	rcu_assign_pointer(hook->only_raw, path == PJ_FAST_RAW ? first : NULL);
	rcu_assign_pointer(hook->only_classic, path == PJ_FAST_CLASSIC ? first : NULL);
}

static void retire_list(struct pj_handler *handler)
{
	while (handler) {
		struct pj_handler *next = next_of(handler);

		pj_handler_retire(handler);
		handler = next;
	}
}

static int watch_ifbs(struct net *net)
{
	struct net_device *dev;
	int error = 0;

	for_each_netdev(net, dev)
		error = error ?: pj_ifb_watch(dev);
	return error;
}

static void unwatch_ifbs_if_idle(struct net *net)
{
	struct net_device *dev;

	if (has_hooks(net))
		return;
	for_each_netdev(net, dev)
		pj_ifb_unwatch(dev);
}

static int add_hook(struct net_device *dev, struct pj_handler *handler)
{
	struct pj_hook *hook = kzalloc(sizeof(*hook), PJ_GFP);
	bool ingress = handler->direction == PREDJIT_INGRESS;
	int error;

	if (!hook)
		return -ENOMEM;
	set_link(hook, &hook->first, handler);
	hook->direction = handler->direction;
	hook->header = handler->header;
	hook->ops = (struct nf_hook_ops) {
		.hook = pj_hook_function(hook->direction, hook->header),
		.priv = hook,
		.dev = dev,
		.pf = NFPROTO_NETDEV,
		.hooknum = ingress ? NF_NETDEV_INGRESS : NF_NETDEV_EGRESS,
		/* Ahead of flowtables and chains, which may take a packet away. */
		.priority = INT_MIN,
	};

	error = watch_ifbs(dev_net(dev)) ?: nf_register_net_hook(dev_net(dev), &hook->ops);
	if (error) {
		unwatch_ifbs_if_idle(dev_net(dev));
		kfree(hook);
		return error;
	}
	list_add_tail(&hook->node, &hooks);
	return 0;
}

static void remove_hook(struct pj_hook *hook)
{
	struct net *net = dev_net(hook->ops.dev);

	nf_unregister_net_hook(net, &hook->ops);
	list_del(&hook->node);
	unwatch_ifbs_if_idle(net);
	retire_list(rtnl_dereference(hook->first));
	kfree_rcu(hook, rcu);
}

static int add_by_name(struct pj_hook *hook, struct pj_handler *handler, const char **reason)
{
	struct pj_handler __rcu **link = find_name(hook, handler->name);
	struct pj_handler *old = rtnl_dereference(*link);

	if (!old && count_handlers(hook) == PREDJIT_MAX_HANDLERS) {
		*reason = "the device has " __stringify(PREDJIT_MAX_HANDLERS)
			  " handlers in this direction, which is the limit";
		return -E2BIG;
	}
	RCU_INIT_POINTER(handler->next, old ? next_of(old) : NULL);
	set_link(hook, link, handler);
	if (old)
		pj_handler_retire(old);
	return 0;
}

static int remove_by_name(struct pj_hook *hook, const char *name)
{
	struct pj_handler __rcu **link = find_name(hook, name);
	struct pj_handler *old = rtnl_dereference(*link);

	if (!old)
		return -ENOENT;
	if (count_handlers(hook) == 1) {
		remove_hook(hook);
	} else {
		set_link(hook, link, next_of(old));
		pj_handler_retire(old);
	}
	return 0;
}

static struct net *callers_net(void)
{
	return current->nsproxy->net_ns;
}

static struct net_device *find_usable_device(u32 ifindex, enum predjit_direction direction,
					     const char **reason)
{
	struct net_device *dev = __dev_get_by_index(callers_net(), ifindex);
	const char *obstacle;

	if (!dev)
		return ERR_PTR(-ENODEV);
	obstacle = pj_link_obstacle(dev, direction);
	if (!obstacle)
		return dev;
	*reason = obstacle;
	return ERR_PTR(-EOPNOTSUPP);
}

int pj_hook_describe_link(struct predjit_link *link, const char **reason)
{
	struct net_device *dev;

	rtnl_lock();
	dev = find_usable_device(link->ifindex, link->direction, reason);
	if (!IS_ERR(dev)) {
		link->header = pj_link_header(dev);
		link->type = dev->type;
	}
	rtnl_unlock();
	return PTR_ERR_OR_ZERO(dev);
}

static int place_handler(struct pj_handler *handler, const struct predjit_attach *attach,
			 const char **reason)
{
	struct net_device *dev = find_usable_device(attach->ifindex, attach->direction, reason);
	struct pj_handler *old;
	struct pj_hook *hook;

	if (IS_ERR(dev))
		return PTR_ERR(dev);
	hook = find_hook(dev, attach->direction);
	handler->dev = dev;
	handler->header = pj_link_header(dev);
	if (!hook)
		return add_hook(dev, handler);
	if (hook->header != handler->header) {
		*reason = "the device's link type has changed; first detach its handlers";
		return -EBUSY;
	}
	if (attach->flags & PREDJIT_ATTACH_ADD)
		return add_by_name(hook, handler, reason);
	if (!(attach->flags & PREDJIT_ATTACH_REPLACE))
		return -EEXIST;
	old = rtnl_dereference(hook->first);
	set_link(hook, &hook->first, handler);
	retire_list(old);
	return 0;
}

int pj_hook_attach(struct predjit_prog *prog, const struct predjit_attach *attach,
		   const char **reason)
{
	struct pj_handler *handler;
	int error;

	if (prog->budget > (attach->budget ?: PREDJIT_BUDGET_BASE)) {
		*reason = "the program was loaded for a larger budget";
		return -EINVAL;
	}
	error = pj_judge_prepare(prog);
	if (error)
		return error;
	handler = pj_handler_create(prog, attach);
	if (!handler)
		return -ENOMEM;

	rtnl_lock();
	error = place_handler(handler, attach, reason);
	rtnl_unlock();
	if (error)
		pj_handler_retire(handler);
	return error;
}

int pj_hook_detach(const struct predjit_detach *detach)
{
	struct net_device *dev;
	struct pj_hook *hook;
	int error = 0;

	rtnl_lock();
	dev = __dev_get_by_index(callers_net(), detach->ifindex);
	hook = find_hook(dev, detach->direction);
	if (!hook)
		error = dev ? -ENOENT : -ENODEV;
	else if (detach->name[0])
		error = remove_by_name(hook, detach->name);
	else
		remove_hook(hook);
	rtnl_unlock();
	return error;
}

void pj_hook_detach_all(void)
{
	struct pj_hook *hook, *next;

	rtnl_lock();
	list_for_each_entry_safe(hook, next, &hooks, node)
		if (is_in(hook, callers_net()))
			remove_hook(hook);
	rtnl_unlock();
}

struct predjit_prog *pj_hook_get_program(u32 ifindex, enum predjit_direction direction,
					 const char *name)
{
	struct pj_handler *handler;
	struct predjit_prog *prog;
	struct net_device *dev;
	struct pj_hook *hook;

	rtnl_lock();
	dev = __dev_get_by_index(callers_net(), ifindex);
	hook = find_hook(dev, direction);
	handler = hook ? rtnl_dereference(*find_name(hook, name)) : NULL;
	prog = handler ? pj_prog_get(handler->prog) : ERR_PTR(dev ? -ENOENT : -ENODEV);
	rtnl_unlock();
	return prog;
}

void *pj_hook_snapshot(u32 *count)
{
	struct predjit_hook *entries, *entry;
	struct pj_handler *handler;
	struct pj_hook *hook;

	rtnl_lock();
	*count = 0;
	list_for_each_entry(hook, &hooks, node)
		if (is_in(hook, callers_net()))
			*count += count_handlers(hook);

	entries = kvcalloc(*count, sizeof(*entries), PJ_GFP);
	entry = entries;
	list_for_each_entry(hook, &hooks, node) {
		if (!entries || !is_in(hook, callers_net()))
			continue;
		for_each_handler(handler, hook)
			pj_handler_describe(handler, entry++);
	}
	rtnl_unlock();
	return entries;
}

static int device_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct net_device *dev = netdev_notifier_info_to_dev(info);
	struct pj_hook *hook, *next;

	switch (event) {
	case NETDEV_REGISTER:
		if (has_hooks(dev_net(dev)))
			return notifier_from_errno(pj_ifb_watch(dev));
		break;
	/* A device is also unregistered when it leaves its namespace. */
	case NETDEV_UNREGISTER:
		pj_ifb_unwatch(dev);
		list_for_each_entry_safe(hook, next, &hooks, node)
			if (hook->ops.dev == dev)
				remove_hook(hook);
		break;
	case NETDEV_POST_TYPE_CHANGE:
		list_for_each_entry(hook, &hooks, node)
			if (hook->ops.dev == dev && hook->header != pj_link_header(dev))
				netdev_warn(dev, "predjit: the link type has changed; detach the handlers and attach them again\n");
		break;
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
	synchronize_net();
	pj_judge_exit();
}
