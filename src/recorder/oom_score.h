/* Makes the recorder the OOM killer's last choice. */
#pragma once

#include <stdbool.h>

/* That needs CAP_SYS_RESOURCE, unless whoever started this process has done it. */
bool oom_score_lower(void);
/* For a child, before it gives up privilege. Safe between fork and exec. */
bool oom_score_restore(void);
