#include "../fuzz_import.h"

FUZZ_TARGET("TIME(s) COMM PID DISK T SECTOR BYTES QUE(ms) LAT(ms)\n")
