/* The input goes on with the header. */
#include "../fuzz_import.h"

FUZZ_TARGET("io_id,disk,init_time_s,")
