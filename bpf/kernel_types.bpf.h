/* The few kernel types that the probes use. CO-RE finds the real offsets when they load. */
#pragma once

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
	struct list_head *next, *prev;
};
struct hlist_node {
	struct hlist_node *next;
};
struct hlist_head {
	struct hlist_node *first;
};
struct hlist_bl_node {
	struct hlist_bl_node **pprev;
};

struct rb_node {
	struct rb_node *rb_right, *rb_left;
};
struct rb_root {
	struct rb_node *rb_node;
};
struct rb_root_cached {
	struct rb_root rb_root;
};
typedef struct {
	int counter;
} atomic_t;

struct kernfs_elem_dir {
	struct rb_root children;
};
struct kernfs_node {
	struct kernfs_node *parent;
	const char *name;
	struct kernfs_elem_dir dir;
	__u64 id;
};
struct kobject {
	struct kernfs_node *sd;
};
struct kernfs_node___new {
	struct kernfs_node *__parent;
};
struct cgroup {
	int level;
	struct kernfs_node *kn;
};
struct cgroup_subsys_state {
	struct cgroup *cgroup;
};
struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
};
struct blkcg {
	struct cgroup_subsys_state css;
};
struct blkcg_gq {
	struct blkcg *blkcg;
};
struct mm_struct {
	unsigned long arg_start, arg_end, env_start, env_end, start_stack, end_code, exec_vm;
	struct kioctx_table *ioctx_table;
};
struct ns_common {
	unsigned int inum;
	__u64 ns_id;
};
struct pid_namespace {
	struct ns_common ns;
};
struct upid {
	int nr;
	struct pid_namespace *ns;
};
struct pid {
	unsigned int level;
	struct upid numbers[];
};
struct task_io_accounting {
	__u64 syscw, write_bytes;
};
struct thread_struct {
	unsigned long fsbase; /* x86 */
	struct {
		unsigned long tp_value;
	} uw; /* arm64 */
};
struct cred {
	struct {
		__u32 val;
	} uid;
};

struct sched_info {
	unsigned long long run_delay;
};
struct thread_info {
	unsigned long flags;
	__u32 status; /* x86 */
};
struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};
struct files_struct {
	struct fdtable *fdt;
};
struct vm_area_struct {
	unsigned long vm_start, vm_pgoff, vm_flags;
	struct file *vm_file;
	struct mm_struct *vm_mm;
	struct {
		unsigned long rb_subtree_last;
	} shared;
};
struct vm_fault {
	struct vm_area_struct *vma;
	unsigned long pgoff, address, real_address;
};
struct mnt_namespace {
	struct ns_common ns;
	__u64 seq, event; /* seq became ns.ns_id in 6.18 */
};
struct nsproxy {
	struct mnt_namespace *mnt_ns;
};
struct fsnotify_group {
	unsigned int q_len;
};
struct kthread {
	void *data;
};
struct worker {
	void *current_work, *current_func;
};

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state, flags;
	unsigned int in_iowait : 1;
	struct files_struct *files;
	struct sched_info sched_info;
	int pid, tgid;
	struct mm_struct *mm;
	struct task_struct *real_parent, *group_leader;
	__u64 start_time, self_exec_id;
	char comm[16];
	struct css_set *cgroups;
	const struct cred *real_cred;
	struct nsproxy *nsproxy;
	struct fs_struct *fs;
	void *worker_private, *set_child_tid;
	struct pid *thread_pid;
	struct task_io_accounting ioac;
	struct thread_struct thread;
	unsigned long nvcsw, nivcsw;
	int on_cpu;
	void *stack;
	struct io_uring_task *io_uring;
	struct nameidata *nameidata;
	unsigned int kasan_depth;
};
struct task_struct___old {
	long state;
};
struct timespec64___kernel {
	long long tv_sec;
};

struct pt_regs___kernel {
	unsigned long sp;
};

struct blk_holder_ops;
struct blk_mq_ops;
struct elevator_type {
	const char *elevator_name;
};
struct elevator_queue {
	struct elevator_type *type;
};
struct request_queue {
	struct elevator_queue *elevator;
	const struct blk_mq_ops *mq_ops;
	struct gendisk *disk;
};
struct gendisk {
	char disk_name[32];
	struct block_device *part0;
	struct request_queue *queue;
	__u64 diskseq;
	void *private_data;
};
struct device {
	__u32 devt;
};
struct hd_struct {
	__u64 start_sect;
	struct device __dev;
	struct kobject *holder_dir;
};
struct disk_part_tbl {
	void *part[0];
};
struct gendisk___old {
	struct disk_part_tbl *part_tbl;
	struct hd_struct part0;
};

struct block_device {
	__u64 bd_start_sect;
	__u32 bd_dev;
	struct gendisk *bd_disk;
	const struct blk_holder_ops *bd_holder_ops;
	void *bd_holder;
	struct kobject *bd_holder_dir;
	atomic_t bd_openers;
};
struct block_device___old {
	struct super_block *bd_super;
	int bd_openers;
	struct hd_struct *bd_part;
};

struct bvec_iter {
	__u64 bi_sector;
	unsigned int bi_size, bi_idx, bi_bvec_done;
};
struct bvec_iter___new {
	unsigned int bi_offset;
};
struct bio_vec {
	struct page *bv_page;
	unsigned int bv_len, bv_offset;
};
struct bio_set {
	unsigned int front_pad;
};

struct bio {
	struct bio *bi_next;
	struct block_device *bi_bdev;
	unsigned int bi_opf;
	unsigned short bi_ioprio;
	__u8 bi_status;
	struct bvec_iter bi_iter;
	void *bi_end_io, *bi_private;
	struct blkcg_gq *bi_blkg;
	unsigned short bi_vcnt;
	struct bio_vec *bi_io_vec;
	struct bio_set *bi_pool;
};
struct bio___old {
	struct gendisk *bi_disk;
	__u8 bi_partno;
};

struct blk_flush_queue {
	unsigned int flush_running_idx : 1;
	struct list_head flush_queue[2];
};
struct blk_mq_hw_ctx {
	struct blk_flush_queue *fq;
};

struct request {
	struct request_queue *q;
	struct blk_mq_hw_ctx *mq_hctx;
	unsigned int cmd_flags, rq_flags, __data_len;
	__u64 __sector;
	struct bio *bio;
	struct list_head queuelist;
	atomic_t ref;
	void *end_io, *end_io_data;
};
struct request___old {
	struct {
		atomic_t refs;
	} ref;
	struct gendisk *rq_disk;
	struct {
		struct list_head list;
	} flush;
};

struct page {
	struct address_space *mapping;
	unsigned long index, private;
};
struct page___new {
	unsigned long __folio_index, compound_info;
};
struct zone {
	struct page *vmemmap_tails[1];
};
struct buffer_head {
	struct page *b_page;
	char *b_data;
	unsigned long b_size;
};
struct xarray {
	unsigned int xa_flags;
	void *xa_head;
};
struct xa_node {
	unsigned char shift;
	void *slots[1];
	unsigned long marks[1];
};

struct address_space {
	struct inode *host;
	struct xarray i_pages;
	atomic_t i_mmap_writable;
	struct rb_root_cached i_mmap;
};

struct file_system_type {
	struct file_system_type *next;
};

struct super_block {
	struct file_system_type *s_type;
	__u32 s_dev;
	unsigned long s_blocksize, s_magic;
	struct dentry *s_root;
	struct block_device *s_bdev;
	void *s_fs_info;
};

struct rw_semaphore {
	struct {
		__s64 counter;
	} owner;
};

struct inode {
	struct rw_semaphore i_rwsem;
	unsigned short i_mode;
	struct super_block *i_sb;
	struct address_space *i_mapping, i_data;
	unsigned long i_ino;
	__s64 i_size;
	unsigned int i_nlink;
	__u32 i_generation;
	struct hlist_head i_dentry;
};

struct bdev_inode {
	struct block_device bdev;
	struct inode vfs_inode;
};

struct qstr {
	__u64 hash_len;
	const unsigned char *name;
};

struct dentry {
	struct hlist_bl_node d_hash;
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
	struct super_block *d_sb;
	void *d_fsdata;
	union {
		struct hlist_node d_alias;
	} d_u;
};
struct dentry___new {
	struct hlist_node d_alias;
};

struct vfsmount {
	struct dentry *mnt_root;
};
struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
	struct list_head mnt_mounts, mnt_child;
	struct mnt_namespace *mnt_ns;
};
struct seq_file {
	void *private;
};
struct proc_mounts {
	struct mnt_namespace *ns;
};
struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};
struct fs_struct {
	struct path root;
};
struct nameidata {
	struct path path;
};
struct file {
	struct path f_path;
	struct inode *f_inode;
	struct address_space *f_mapping;
	unsigned int f_flags;
	__s64 f_pos;
	void *private_data;
};
struct kiocb {
	struct file *ki_filp;
	__s64 ki_pos;
	void *ki_complete;
	int ki_flags;
};
struct iomap {
	__s64 offset;
	__u64 length;
};
struct iomap_iter {
	__s64 pos;
	__u64 len;
	unsigned int flags;
	struct iomap iomap;
};
struct bpf_iter_meta {
	struct seq_file *seq;
};
struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};
struct bpf_iter__task_file {
	struct file *file;
};

#pragma clang attribute pop

enum req_flag_bits {
	__REQ_META,
	__REQ_FUA,
	__REQ_PREFLUSH,
	__REQ_RAHEAD,
	__REQ_DRV,
	__REQ_SWAP
};
enum pageflags {
	PG_locked,
	PG_uptodate,
	PG_writeback,
	PG_head,
	PG_lru,
	PG_private,
	PG_swapbacked
};
enum cgroup_subsys_id {
	io_cgrp_id
};

/* Macros in the kernel, so absent from BTF, but the same in every supported version. */
#define TASK_INTERRUPTIBLE 0x1
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_DEAD 0x80
#define TASK_NOLOAD 0x400
#define RWSEM_READER_OWNED 0x1
#define DMF_BLOCK_IO_FOR_SUSPEND 0x1
#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10
#define PF_WQ_WORKER 0x20
#define PF_MEMALLOC 0x800
#define PF_KTHREAD 0x200000
#define MINOR_BITS 20
#define S_IFMT 0170000
#define S_IFREG 0100000
#define S_IFDIR 0040000
#define S_IFBLK 0060000
#define IOCB_DSYNC 0x2
#define IOMAP_WRITE 0x1
#define IOMAP_DIRECT 0x10
#define IOMAP_DAX 0x100
#define PROT_WRITE 0x2
#define MAP_SHARED 0x1
#define VM_SHARED 0x8
#define EXT4_MOUNT_DELALLOC 0x8000000
#define EXT4_SUPER_MAGIC 0xef53
#define XLOG_CIL_EMPTY 0x2
#define XFS_SUPER_MAGIC 0x58465342
#define BTRFS_SUPER_MAGIC 0x9123683e
#define OVERLAYFS_SUPER_MAGIC 0x794c7630
#define X86_TS_COMPAT 0x2
#define ARM64_TIF_32BIT (1 << 22)
