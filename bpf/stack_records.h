/* The records of --stacks, shared by the probes and src/capture/stacks. */
#pragma once

#include <linux/types.h>

#include "capture/stack_mode.h"

/*
 * Only the daemon can tell whether two stacks are the same. So the probes send each under a new
 * ticket, and the daemon answers with a stack id: `ticket << 32 | id`, in the ticket's slot.
 * Dirtied pages wait long for their I/O, and have a series of tickets that other I/O cannot wrap.
 */
enum ticket_series {
	SERIES_PROMPT,
	SERIES_DIRTYING,
	SERIES_COUNT
};

#define SERIAL_BITS 30
#define SERIAL_MASK ((1U << SERIAL_BITS) - 1)
#define SERIES_SLOTS (1U << 20)
#define TICKET(series, serial) ((2U | (series)) << SERIAL_BITS | ((serial)&SERIAL_MASK))
#define IS_TICKET(stack) ((stack) >> 31)
#define ANSWER_SLOT(ticket) (((ticket) >> SERIAL_BITS & 1) * SERIES_SLOTS + (ticket) % SERIES_SLOTS)

/* The start of the kernel's pt_regs, which ptrace has fixed, as words. */
#if defined(__TARGET_ARCH_arm64) || defined(__aarch64__)
#define SAVED_WORDS 36
#define SAVED_FP 29
#define SAVED_SP 31
#define SAVED_PC 32
#define SAVED_CALL 35
#define SAVED_ARGUMENT_0 0
#define SAVED_ARGUMENT_1 1
#define SAVED_ARGUMENT_2 2
#define SAVED_ARGUMENT_3 3
#define SAVED_ARGUMENT_4 4
#define SAVED_ARGUMENT_5 5
#define SAVED_ARGUMENT_WORDS 6
#else
#define SAVED_WORDS 21
#define SAVED_FP 4
#define SAVED_CALL 15
#define SAVED_PC 16
#define SAVED_SP 19
#define SAVED_ARGUMENT_0 14
#define SAVED_ARGUMENT_1 13
#define SAVED_ARGUMENT_2 12
#define SAVED_ARGUMENT_3 7
#define SAVED_ARGUMENT_4 9
#define SAVED_ARGUMENT_5 8
#define SAVED_ARGUMENT_WORDS 15
#endif

#define MAX_KERNEL_FRAMES 96
#define MAX_FRAME_LINKS 128
#define FP_COPY_BYTES 512
#define COPY_BLOCK_BYTES 1024
#define MAX_COPIED_BYTES (128 * COPY_BLOCK_BYTES)
#define FIRST_PAGE_BYTES 4096
#define KERNEL_NAME_BYTES 256

enum user_part {
	USER_NONE,    /* not asked for, or the task has none */
	USER_GONE,    /* the task is exiting */
	USER_OUTSIDE, /* it lies outside the pid namespace that the recorder can see */
	USER_LINKED,  /* it is a linked_stack_record */
	USER_COPIED,  /* it is a copied_stack_record */
};

struct stack_record {
	__u32 ticket;
	__u16 user_part;
	__s16 kernel_bytes; /* negative if the kernel failed */
	__u64 time_ns;
	__u64 kernel_frames[MAX_KERNEL_FRAMES]; /* innermost first */
};

struct user_stack_record {
	struct stack_record stack;
	__u32 pid;	   /* in that namespace */
	__u32 count;	   /* of links, or of blocks */
	__u32 root_mount;  /* the id of the mount whose top is its root directory, or 0 */
	__u32 cpu_changes; /* rises as CPUs come and go */
	__u64 first_sp;	   /* with which the program began */
	__u64 start_ns;	   /* of the process */
	__u32 own_pid;	   /* in its innermost namespace */
	__u32 uid;	   /* that owns the files which it makes */
	__u32 code_pages;  /* how many it has mapped */
	__u32 host_parent; /* a pid in the first namespace */
	__u32 exec_count;
	__u32 is_fork; /* it has run no program of its own */
	__u64 registers[SAVED_WORDS];
};

struct frame_link {
	__u64 caller_fp, return_address;
};

/*
 * The chain from the frame pointer on. A C library without frame pointers lies at both of its
 * ends, so the memory there comes too. In both records, memory that could not be read is zero.
 */
struct linked_stack_record {
	struct user_stack_record user;
	char at_sp[FP_COPY_BYTES], at_last_link[FP_COPY_BYTES];
	struct frame_link links[MAX_FRAME_LINKS];
};

/* From the block that holds the stack pointer upwards. */
struct copied_stack_record {
	struct user_stack_record user;
	char blocks[][COPY_BLOCK_BYTES];
};

/* The start of the running program, with its build id. It comes ahead of a process's stacks. */
struct first_page_record {
	__u32 no_ticket, pid;
	__u64 time_ns;
	__u64 code_address;
	char bytes[FIRST_PAGE_BYTES];
};
