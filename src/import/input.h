/* The bytes of a file or of standard input, with gzip undone and, for text, UTF-16 and zlib. */
#pragma once

#include <iconv.h>
#include <zlib.h>

#include "base/numbers.h"
#include "base/vector.h"

enum encoding {
	ENCODING_BYTES,
	ENCODING_UTF16,
	ENCODING_ZLIB,
};

struct input {
	const char *name; /* for messages */
	gzFile file;
	int64_t file_bytes;  /* UNKNOWN for a pipe */
	VECTOR(char) buffer; /* always has room for one byte more */
	size_t next;	     /* the first byte of the buffer not yet consumed */
	bool ended;	     /* the buffer holds all that is left */
	bool file_ended;
	enum encoding encoding;
	VECTOR(char) undecoded;
	iconv_t converter;
	z_stream inflater;
};

MUST_CHECK struct error *input_open(struct input *input, const char *path);
void input_close(struct input *input);

/* Makes `wanted` bytes available, unless the input ends first. It may move them. */
MUST_CHECK struct error *input_fill(struct input *input, size_t wanted);
/* Whether the bytes that are available begin with these. */
bool input_starts_with(const struct input *input, const char *bytes);
/* At the start of text: drops a byte order mark. If it is UTF-16's, the rest is read as UTF-8. */
MUST_CHECK struct error *input_begin_text(struct input *input);
/* If a zlib stream comes next, as it does in atrace -z's output, it is read unpacked. */
MUST_CHECK struct error *input_unpack_zlib(struct input *input);

static inline char *input_bytes(const struct input *input)
{
	return input->buffer.items + input->next;
}

static inline size_t input_available(const struct input *input)
{
	return input->buffer.count - input->next;
}
