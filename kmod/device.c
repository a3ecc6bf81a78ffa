// SPDX-License-Identifier: GPL-2.0 OR MIT
/* /dev/tw_preempt, and its counters in /sys/class/misc/tw_preempt. */
#include <linux/device.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "line.h"

#ifndef CONFIG_X86_64
#error "tw_preempt supports only x86-64"
#endif

DEFINE_PER_CPU(struct tw_counters, tw_counters);

static int tw_open(struct inode *inode, struct file *file)
{
	struct tw_line *line = kzalloc(sizeof(*line), GFP_KERNEL_ACCOUNT);

	if (!line)
		return -ENOMEM;
	tw_line_init(line);
	file->private_data = line;
	return nonseekable_open(inode, file);
}

static int tw_release(struct inode *inode, struct file *file)
{
	tw_line_unregister(file->private_data);
	kfree(file->private_data);
	return 0;
}

static long tw_ioctl(struct file *file, unsigned int command,
		     unsigned long argument)
{
	struct tw_line *line = file->private_data;
	struct tw_preempt_registration request;
	u64 period_ns;
	int error;

	switch (command) {
	case TW_PREEMPT_GET_VERSION:
		return put_user(TW_PREEMPT_VERSION, (u32 __user *)argument);
	case TW_PREEMPT_REGISTER:
		if (copy_from_user(&request, (void __user *)argument,
				   sizeof(request)))
			return -EFAULT;
		return tw_line_register(line, &request);
	case TW_PREEMPT_SET_TICK:
		if (copy_from_user(&period_ns, (void __user *)argument,
				   sizeof(period_ns)))
			return -EFAULT;
		return tw_line_set_tick(line, period_ns);
	case TW_PREEMPT_SEND_IPI:
		return argument ? -EINVAL : tw_line_send_ipi(line);
	case TW_PREEMPT_UNREGISTER:
		error = argument ? -EINVAL : tw_line_check_caller(line);
		if (!error)
			tw_line_unregister(line);
		return error;
	default:
		return -ENOTTY;
	}
}

/* With no compat_ioctl, 32-bit programs get ENOTTY. */
static const struct file_operations tw_file_operations = {
	.owner = THIS_MODULE,
	.open = tw_open,
	.release = tw_release,
	.unlocked_ioctl = tw_ioctl,
};

#define TW_COUNTER_ATTRIBUTE(name)					\
static ssize_t name##_show(struct device *device,			\
			   struct device_attribute *attribute, char *text) \
{									\
	unsigned long sum = 0;						\
	int cpu;							\
									\
	for_each_possible_cpu(cpu)					\
		sum += READ_ONCE(per_cpu_ptr(&tw_counters, cpu)->name);	\
	return sysfs_emit(text, "%lu\n", sum);				\
}									\
static DEVICE_ATTR_RO(name)

TW_COUNTER_ATTRIBUTE(ticks);
TW_COUNTER_ATTRIBUTE(ipis);
TW_COUNTER_ATTRIBUTE(deferred);
TW_COUNTER_ATTRIBUTE(preempted);

static ssize_t threads_show(struct device *device,
			    struct device_attribute *attribute, char *text)
{
	return sysfs_emit(text, "%u\n", tw_registered_threads());
}
static DEVICE_ATTR_RO(threads);

static struct attribute *tw_attrs[] = {
	&dev_attr_ticks.attr,
	&dev_attr_ipis.attr,
	&dev_attr_deferred.attr,
	&dev_attr_preempted.attr,
	&dev_attr_threads.attr,
	NULL
};
ATTRIBUTE_GROUPS(tw);

static struct miscdevice tw_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "tw_preempt",
	.fops = &tw_file_operations,
	.groups = tw_groups,
	.mode = 0600,
};

static int __init tw_init(void)
{
	return misc_register(&tw_device);
}
module_init(tw_init);

static void __exit tw_exit(void)
{
	misc_deregister(&tw_device);
	/* A kick may still be returning from this module's code. */
	synchronize_rcu();
}
module_exit(tw_exit);

MODULE_DESCRIPTION("Extra ticks and IPIs for TimeWarp's worker threads");
MODULE_LICENSE("Dual MIT/GPL");
