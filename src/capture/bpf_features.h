/* What no type shows of the kernel's eBPF, found by trying small programs. These need privilege. */
#pragma once

#include <stdbool.h>

#include "capture/kernel_types.h"

bool kernel_has_atomic_exchange(void);
/* Whether a probe can call bpf_rdonly_cast(), as it can from 6.2 with the JIT on. */
bool kernel_has_casts(const struct kernel_types *types);
/* Whether a task may lose its CPU within a tracepoint's probe, as it can from 7.0. */
bool kernel_preempts_probes(const struct kernel_types *types);
bool kernel_is_real_time(void);
