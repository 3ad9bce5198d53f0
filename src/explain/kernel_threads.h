/* What the kernel's own threads do. */
#pragma once

#include <stdint.h>

/* 0 if the name, which may be NULL, is that of none. */
uint8_t kernel_thread_sort(const char *name);
/* Follows "a kernel thread that". */
const char *kernel_thread_job(uint8_t sort);
