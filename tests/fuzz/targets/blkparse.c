#include "../fuzz_import.h"

FUZZ_TARGET("8,0 0 0 0.0 1 P N [start]\n")
