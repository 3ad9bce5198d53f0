#include "../fuzz_import.h"

FUZZ_TARGET("start 1 [000] 50.0: block:block_plug: [start]\n")
