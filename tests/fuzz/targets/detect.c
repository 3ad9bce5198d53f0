/* Whole files of any format, and so gzip, UTF-16, headers and detection. */
#include "../fuzz_import.h"

FUZZ_TARGET("")
