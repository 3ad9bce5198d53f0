/* Leaves a process able to compute and to use the descriptors that it is sent, and little else. */
#pragma once

/* For a process with one thread, which then dies with its parent. Returns 0, or an errno. */
int enter_sandbox(void);
