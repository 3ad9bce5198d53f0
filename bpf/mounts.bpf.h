/* A counter that rises whenever a mount point's path may change. See src/capture/mount_watch.h. */
#pragma once

#include "kernel.bpf.h"

/* The daemon's own, which last as long as it does. */
__u64 recorder_mounts, recorder_rename_queue;

/* It rises with each mount, unmount and move, and with each rename above a mount point. */
INLINE __u64 mount_generation(void)
{
	bool is_renamed = READ(AS(fsnotify_group, recorder_rename_queue), q_len);
	return READ(AS(mnt_namespace, recorder_mounts), event) + settings.mount_renames +
	       is_renamed;
}

__u64 last_mount_generation;

/* Never attached: the daemon runs it, and passes its descriptors of inotify and mountinfo. */
SEC("raw_tp")
int read_mount_generation(__u64 *arguments)
{
	__u64 file = file_of_descriptor(arguments[0]);
	recorder_mounts = (__u64)READ(AS(task_struct, bpf_get_current_task()), nsproxy, mnt_ns);
	recorder_rename_queue = (__u64)READ(AS(file, file), private_data);
	early_file_system_type =
		(__u64)READ(AS(file, file_of_descriptor(arguments[1])), f_inode, i_sb, s_type);
	last_mount_generation = mount_generation();
	return 0;
}
