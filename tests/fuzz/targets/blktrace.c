/* The magic number of the first record. */
#include "../fuzz_import.h"

FUZZ_TARGET("\x07tae")
