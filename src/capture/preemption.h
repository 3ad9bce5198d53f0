/* Whether this kernel can switch tasks in the middle of a probe. */
#pragma once

#include <stdbool.h>

/* From uname's release and version, and the kernel's command line. In doubt, it can. */
bool preempts_probes(const char *release, const char *version, const char *command_line);
bool this_kernel_preempts_probes(void);
