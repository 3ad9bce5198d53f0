/* The input goes on with the header. */
#include "../fuzz_import.h"

FUZZ_TARGET("Disk,IO Type,Complete Time (s),")
