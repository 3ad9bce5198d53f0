/*
 * The probes are built three times. The full build needs the eBPF of Linux 5.17, or of 5.18 on
 * arm64. The basic build runs from 5.10, with the slower substitutes that are defined here. The
 * fast build is the full one with cheaper reads, for x86-64 from 6.2.
 */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "kernel_types.bpf.h"
#include "records.h"

#ifndef BASIC_PROBES
#define BASIC_PROBES 0
#endif
#ifndef FAST_PROBES
#define FAST_PROBES 0
#endif

struct probe_settings settings;

/*
 * A global function is verified once, not once for each call and loop turn, which keeps loading
 * fast without bpf_loop. It takes kernel objects as addresses, and must test pointers for NULL.
 * But with return thunks a call costs 20 ns, and a READ is three calls
 * except in the fast build. So what every I/O needs is
 * INLINE, and uses plain loads through the tracepoint's typed pointers. Up to 6.1 each frame takes
 * a multiple of 32 bytes, and a chain of calls may have 512.
 *
 * A plain load or a LOAD must never go through NULL. On 5.10, and on arm64, that is a real page
 * fault, whose handler may switch tasks while the traced code holds a lock. A READ is always safe.
 */
#define VERIFIED_ONCE __attribute__((noinline))
#define INLINE static __always_inline
#define BOUNDED_LOOP(i, turns)                                                                    \
	_Pragma("clang loop unroll(disable)") for (int i = 0; i < (turns); i++) /* NOLINT: a name \
										 */

#if FAST_PROBES
/* The verifier puts a move in place of the call. */
extern void *bpf_rdonly_cast(const void *object, __u32 type) __ksym;

/*
 * Any address is cast to a type that begins with a word. The x86 JIT guards such a load against
 * NULL and user addresses, and it gives 0 if it fails, as the helper does.
 */
INLINE long read_kernel(void *to, const __u32 size, const void *from)
{
	if (size != 1 && size != 2 && size != 4 && size != 8)
		return bpf_probe_read_kernel(to, size, from);
	const void *word =
		bpf_rdonly_cast(from, bpf_core_type_id_kernel(struct timespec64___kernel));
	if (size == 1)
		*(__u8 *)to = *(const volatile __u8 *)word;
	else if (size == 2)
		*(__u16 *)to = *(const volatile __u16 *)word;
	else if (size == 4)
		*(__u32 *)to = *(const volatile __u32 *)word;
	else
		*(__u64 *)to = *(const volatile __u64 *)word;
	return 0;
}

#undef bpf_core_read
#define bpf_core_read(to, size, from) \
	read_kernel(to, size, (const void *)__builtin_preserve_access_index(from))
#else
#define read_kernel bpf_probe_read_kernel
#endif

#define AS(type, address) ((struct type *)(address))
/* The source is evaluated first, or CO-RE would look for our own structs in the kernel. */
#define READ(source, ...)                            \
	({                                           \
		__auto_type source_ = (source);      \
		BPF_CORE_READ(source_, __VA_ARGS__); \
	})
/* For a member that every kernel of the full build has. */
#define HAS(member) (!BASIC_PROBES || bpf_core_field_exists(member))

/* A typed pointer allows no arithmetic. A byte swap that swaps nothing makes it a number. */
INLINE __u64 address_of(const void *pointer)
{
	__u64 address = (__u64)pointer;
	asm volatile("%0 = le64 %0" : "+r"(address));
	return address;
}

/* It returns nothing, which every kernel can do. */
#define ATOMIC_ADD(word, amount) ((void)__atomic_fetch_add(word, amount, __ATOMIC_RELAXED))

/* The references in use on this CPU. Old kernels preempt no probe, and interrupts nest. */
#define MAX_REFERENCES 8
#define MAX_REFERENCED_BYTES 128

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, BASIC_PROBES ? 1 + MAX_REFERENCES : 1);
	__type(key, __u32);
	__type(value, __u64[MAX_REFERENCED_BYTES / sizeof(__u64)]); /* the first has their count */
} references SEC(".maps");

#if !BASIC_PROBES

/* For a function that would be VERIFIED_ONCE, but takes a pointer. It is not for long loops. */
#define TAKES_POINTER VERIFIED_ONCE
/* For one whose substitutes would take too much of its caller's stack. */
#define INLINE_UNLESS_BASIC INLINE

/* How a function in a long loop takes a struct. The original is out of date until END_REFERENCE. */
#define REFERENCE(type) struct type *
#define BEGIN_REFERENCE(pointer) (pointer)
#define DEREFERENCE(reference) (reference)
#define END_REFERENCE(reference, pointer) ((void)(reference))

/* Its members, and theirs, must be read by LOAD. */
#define current_task() bpf_get_current_task_btf()
#define LOAD(source, ...) ___arrow(source, __VA_ARGS__)

INLINE __u64 registers_of(struct task_struct *task)
{
	return address_of((void *)bpf_task_pt_regs(task));
}

/* Changes a word from 0 to `value`, and returns whether it did. */
INLINE bool take_word(__u64 *word, __u64 value)
{
	return !*word && !__sync_val_compare_and_swap(word, 0, value);
}

/* Returns what it held. */
INLINE __u64 clear_word(__u64 *word)
{
	return __sync_lock_test_and_set(word, 0);
}

INLINE void replace_word(__u64 *word, __u64 before, __u64 after)
{
	__sync_val_compare_and_swap(word, before, after);
}

/* Raises a counter, and returns a number that no other caller gets. */
INLINE __u32 next_number(__u32 *counter)
{
	return __sync_add_and_fetch(counter, 1);
}

#else

/* Before 5.12 a global function takes only numbers. A static one is verified at each call. */
#define TAKES_POINTER static __attribute__((noinline))
#define INLINE_UNLESS_BASIC TAKES_POINTER

/* A reference is the key of a copy. */
#define REFERENCE(type) __u32
#define BEGIN_REFERENCE(pointer)                                                         \
	({                                                                               \
		_Static_assert(sizeof(*(pointer)) <= MAX_REFERENCED_BYTES, "too large"); \
		begin_reference(pointer, sizeof(*(pointer)));                            \
	})
#define END_REFERENCE(reference, pointer) end_reference(reference, pointer, sizeof(*(pointer)))

INLINE void *DEREFERENCE(__u32 reference)
{
	return bpf_map_lookup_elem(&references, &reference);
}

INLINE __u32 begin_reference(const void *original, const __u32 size)
{
	volatile __u32 *count = DEREFERENCE(0);
	__u32 reference = count ? ++*count : ~0U;
	void *copy = DEREFERENCE(reference);
	if (copy)
		bpf_probe_read_kernel(copy, size, original);
	return reference;
}

INLINE void end_reference(__u32 reference, void *original, const __u32 size)
{
	const void *copy = DEREFERENCE(reference);
	if (copy)
		bpf_probe_read_kernel(original, size, copy);
	volatile __u32 *count = DEREFERENCE(0);
	if (count)
		*count = reference - 1;
}

/* Before 5.11 the verifier does not know its type. */
#define current_task() AS(task_struct, bpf_get_current_task())
#define LOAD READ

/* They end where the kernel's stack does. It has 16 KiB, or twice that under KASAN, or one page. */
INLINE __u64 registers_of(struct task_struct *task)
{
	__u32 shift = bpf_core_field_exists(task->kasan_depth) ? 15 : 14;
	if (settings.page_shift > shift)
		shift = settings.page_shift;
	return (__u64)READ(task, stack) + (1ULL << shift) -
	       bpf_core_type_size(struct pt_regs___kernel);
}

/*
 * Before 5.12 the only atomic operation is addition. Whoever finds just their own value in the word
 * has won, and the others take theirs out again.
 */
INLINE bool take_word(__u64 *word, __u64 value)
{
	const volatile __u64 *now = word;
	if (*now)
		return false;
	ATOMIC_ADD(word, value);
	if (*now == value)
		return true;
	ATOMIC_ADD(word, -value);
	/* The winner has cleared it meanwhile. */
	if (*now == -value)
		ATOMIC_ADD(word, value);
	return false;
}

/* What is added meanwhile stays. Only one caller at a time may clear a word. */
INLINE __u64 clear_word(__u64 *word)
{
	__u64 value = *(volatile __u64 *)word;
	ATOMIC_ADD(word, -value);
	return value;
}

INLINE void replace_word(__u64 *word, __u64 before, __u64 after)
{
	if (*(volatile __u64 *)word == before)
		*word = after;
}

#define MAX_NUMBER_TRIES 16

/* A rise of just one is our own. If others keep coming between, there is no number, and this is 0.
 */
INLINE __u32 next_number(__u32 *counter)
{
	const volatile __u32 *now = counter;
	BOUNDED_LOOP(i, MAX_NUMBER_TRIES)
	{
		__u32 number = *now + 1;
		ATOMIC_ADD(counter, 1);
		if (*now == number)
			return number;
	}
	return 0;
}

#endif

/* Ends a take_word(). The next user must not overtake our reads, and on x86 no store can. */
INLINE void release_word(__u64 *word)
{
#if defined(__TARGET_ARCH_x86) || BASIC_PROBES
	barrier();
	*(volatile __u64 *)word = 0;
#else
	clear_word(word);
#endif
}
