/* A counter that rises whenever a mount point's path may change. See src/capture/mount_watch.h. */
#pragma once

#include "kernel.bpf.h"

#define MAX_ANCESTORS 64

/* The namespace that the daemon names files in, and its queue. Its descriptors keep both. */
__u64 recorder_mounts, recorder_rename_queue;
/* The namespace of the machine's init, which is only compared. */
__u64 first_mounts;

/* It rises with each mount, unmount and move, and with each rename above a mount point. */
INLINE __u64 mount_generation(void)
{
	bool is_renamed = READ(AS(fsnotify_group, recorder_rename_queue), q_len);
	return READ(AS(mnt_namespace, recorder_mounts), event) + settings.mount_renames +
	       is_renamed;
}

INLINE __u64 mounts_of_init(void)
{
	struct task_struct *task = AS(task_struct, bpf_get_current_task());
	BOUNDED_LOOP(step, MAX_ANCESTORS)
	{
		if (READ(task, tgid) <= 1)
			return (__u64)READ(task, nsproxy, mnt_ns);
		task = READ(task, real_parent);
	}
	return 0;
}

__u64 last_mount_generation;

/* Never attached: the daemon runs it, and passes its descriptors of inotify and mountinfo. */
SEC("raw_tp")
int read_mount_generation(__u64 *arguments)
{
	__u64 file = file_of_descriptor(arguments[0]);
	struct seq_file *table = READ(AS(file, file_of_descriptor(arguments[1])), private_data);
	recorder_mounts = (__u64)READ(AS(proc_mounts, READ(table, private)), ns);
	first_mounts = mounts_of_init();
	recorder_rename_queue = (__u64)READ(AS(file, file), private_data);
	early_file_system_type =
		(__u64)READ(AS(file, file_of_descriptor(arguments[1])), f_inode, i_sb, s_type);
	last_mount_generation = mount_generation();
	return 0;
}
