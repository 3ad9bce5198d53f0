/* Microsoft Windows' priorities, paths and unknown names, as both WPA and xperf write them. */
#pragma once

#include "import/names.h"

/* The nearest of Linux's. PRIORITY_UNKNOWN for a name that is none of Windows'. */
uint16_t windows_priority(struct span name);
/* Empty for "Unknown (-1)", "Unknown (0xFFFF8001)" and the like. */
struct span windows_known_name(struct span name);
MUST_CHECK struct error *windows_file(struct names *names, struct span path, uint32_t *id);
