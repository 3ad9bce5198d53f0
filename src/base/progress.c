#include "base/progress.h"

struct progress row_progress;
