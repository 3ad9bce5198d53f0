/* What the libFuzzer targets share. */
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define TRACE_PATH "fuzz.db"

__attribute__((noreturn)) void die(const char *cause);
/* Dies unless there is a sound trace of that many requests, or for UNKNOWN, no trace. */
void check_trace(int64_t requests);

/* Imports `start` and then the data: `start` steers it to one parser. */
int fuzz_import(const char *start, size_t start_size, const uint8_t *data, size_t size);

#define FUZZ_TARGET(start)                                                \
	int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)      \
	{                                                                 \
		return fuzz_import(start, sizeof(start) - 1, data, size); \
	}
