/* As detect, but slowly: through the real store, and checked by brute force. */
#include "../fuzz_import.h"

FUZZ_TARGET("")
