/* Numbers, text and rows in few bytes. What is unpacked may come from anyone, and is checked. */
#pragma once

#include "ledger/batch.h"

typedef VECTOR(uint8_t) byte_list;

struct unpacker {
	const uint8_t *at, *end;
	bool damaged; /* from then on all that it gives is harmless, and means nothing */
};

/* Some 36 years. Sums of a few such times cannot overflow. */
#define LATEST_NS (INT64_C(1) << 60)

MUST_CHECK struct error *pack_number(byte_list *bytes, int64_t number);
MUST_CHECK struct error *pack_numbers(byte_list *bytes, const int64_t *numbers, size_t count);
/* `text` may be NULL. */
MUST_CHECK struct error *pack_text(byte_list *bytes, const char *text);
int64_t unpack_number(struct unpacker *from);
int64_t unpack_between(struct unpacker *from, int64_t min, int64_t max);
/* These point into the packed bytes. */
const char *unpack_text(struct unpacker *from);
const void *unpack_bytes(struct unpacker *from, size_t size);

/* `last` is the request packed before this one, or NULL. */
MUST_CHECK struct error *pack_request(byte_list *bytes, const struct request *request,
				      const struct request *last);
MUST_CHECK struct error *pack_call(byte_list *bytes, const struct file_call *call);
MUST_CHECK struct error *pack_wait(byte_list *bytes, const struct io_wait *wait);
MUST_CHECK struct error *pack_mark(byte_list *bytes, const struct captured_mark *mark);
/* Adds packed rows and marks to a batch. The marks' text stays in the packed bytes. */
MUST_CHECK struct error *unpack_rows(struct unpacker from, struct batch *batch);
