/* What the libFuzzer targets share. */
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/*
 * Imports `start` followed by the data; `start` steers it to one parser. Aborts if the ledger
 * refuses what that parser let through, or if the trace's derived columns are not right.
 */
int fuzz_import(const char *start, size_t start_size, const uint8_t *data, size_t size);

#define FUZZ_TARGET(start)                                                \
	int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)      \
	{                                                                 \
		return fuzz_import(start, sizeof(start) - 1, data, size); \
	}
