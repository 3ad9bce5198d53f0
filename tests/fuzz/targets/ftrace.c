#include "../fuzz_import.h"

FUZZ_TARGET("start-1 [000] 10.0: block_plug: [start]\n")
