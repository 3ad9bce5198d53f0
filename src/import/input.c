#include "import/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"

#define CHUNK_BYTES ((size_t)(128 * KIB))
#define REPLACEMENT_CHARACTER 0xfffd

struct error *input_open(struct input *input, const char *path)
{
	bool standard = strcmp(path, "-") == 0;
	*input = (struct input){ .name = standard ? "standard input" : path };
	AUTO_CLOSE int fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
				       open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return error_system(errno, "cannot open it");
	if (S_ISDIR(status.st_mode))
		return error_new("it is a directory; name the files in it");
	input->file_bytes = S_ISREG(status.st_mode) ? status.st_size : UNKNOWN;
	input->file = gzdopen(fd, "rb");
	if (!input->file)
		return error_no_memory();
	(void)TAKE_FD(fd);
	return vector_reserve(&input->buffer, CHUNK_BYTES + 1);
}

void input_close(struct input *input)
{
	if (input->file)
		gzclose(TAKE(input->file));
	if (input->encoding == ENCODING_ZLIB)
		inflateEnd(&input->inflater);
	vector_free(&input->buffer);
	vector_free(&input->undecoded);
}

static struct error *read_chunk(struct input *input, void *target, size_t *count)
{
	int got = gzread(input->file, target, CHUNK_BYTES);
	int cause = errno, status;
	gzerror(input->file, &status);
	if (status == Z_ERRNO)
		return error_system(cause, "cannot read it");
	if (status == Z_BUF_ERROR)
		return error_new(
			"the gzip data is cut short; to import what there is, pipe it in from zcat");
	if (got < 0 || status != Z_OK)
		return status == Z_MEM_ERROR ? error_no_memory() :
					       error_new("the gzip data is damaged");
	input->file_ended = (size_t)got < CHUNK_BYTES;
	*count += got;
	return NULL;
}

static char *put_utf8(char *out, uint32_t code)
{
	static const unsigned char leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
	*out++ = (char)(leads[following] | code >> 6 * following);
	while (following--)
		*out++ = (char)(0x80 | (code >> 6 * following & 0x3f));
	return out;
}

static uint32_t unit_at(const struct input *input, size_t at)
{
	const unsigned char *bytes = input->undecoded.items + at;
	bool big = input->encoding == ENCODING_UTF16_BIG;
	return bytes[!big] << 8 | bytes[big];
}

/* Not iconv: Windows allows lone surrogates in names, and those must not stop an import. */
static struct error *decode_utf16(struct input *input)
{
	size_t size = input->undecoded.count, at = 0;
	TRY(vector_reserve(&input->buffer, input->buffer.count + 2 * size + 1));
	char *out = input->buffer.items + input->buffer.count;
	for (; at + 2 <= size; at += 2) {
		uint32_t code = unit_at(input, at);
		bool high = code >> 10 == 0x36;
		if (high && at + 4 > size && !input->file_ended)
			break;
		if (high && at + 4 <= size && unit_at(input, at + 2) >> 10 == 0x37) {
			at += 2;
			code = 0x10000 + ((code & 0x3ff) << 10 | (unit_at(input, at) & 0x3ff));
		} else if (code >> 11 == 0x1b) {
			code = REPLACEMENT_CHARACTER;
		}
		out = put_utf8(out, code);
	}
	input->buffer.count = out - input->buffer.items;
	vector_drop_front(&input->undecoded, at);
	return NULL;
}

static struct error *read_undecoded(struct input *input)
{
	TRY(vector_reserve(&input->undecoded, input->undecoded.count + CHUNK_BYTES));
	return read_chunk(input, input->undecoded.items + input->undecoded.count,
			  &input->undecoded.count);
}

/* What follows the stream is plain again. */
static struct error *decode_zlib(struct input *input)
{
	z_stream *stream = &input->inflater;
	if (!input->undecoded.count && !input->file_ended)
		TRY(read_undecoded(input));
	size_t size = input->undecoded.count;
	TRY(vector_reserve(&input->buffer, input->buffer.count + CHUNK_BYTES + size + 1));
	stream->next_in = input->undecoded.items;
	stream->avail_in = size;
	stream->next_out = (unsigned char *)input->buffer.items + input->buffer.count;
	stream->avail_out = CHUNK_BYTES;
	int status = inflate(stream, Z_NO_FLUSH);
	input->buffer.count += CHUNK_BYTES - stream->avail_out;
	vector_drop_front(&input->undecoded, size - stream->avail_in);
	if (status == Z_OK)
		return NULL;
	if (status == Z_MEM_ERROR)
		return error_no_memory();
	if (status == Z_BUF_ERROR)
		return error_new("the zlib data is cut short");
	if (status != Z_STREAM_END)
		return error_new(
			"the zlib data is damaged; adb shell can change its line ends, which adb exec-out does not");
	memcpy(input->buffer.items + input->buffer.count, input->undecoded.items,
	       input->undecoded.count);
	input->buffer.count += TAKE_VALUE(input->undecoded.count, 0);
	inflateEnd(stream);
	input->encoding = ENCODING_BYTES;
	return NULL;
}

struct error *input_fill(struct input *input, size_t wanted)
{
	while (input_available(input) < wanted && !input->ended) {
		vector_drop_front(&input->buffer, TAKE_VALUE(input->next, 0));
		if (input->encoding == ENCODING_BYTES) {
			TRY(vector_reserve(&input->buffer, input->buffer.count + CHUNK_BYTES + 1));
			TRY(read_chunk(input, input->buffer.items + input->buffer.count,
				       &input->buffer.count));
		} else if (input->encoding == ENCODING_ZLIB) {
			TRY(decode_zlib(input));
		} else {
			TRY(read_undecoded(input));
			TRY(decode_utf16(input));
		}
		input->ended = input->file_ended && input->encoding != ENCODING_ZLIB;
	}
	return NULL;
}

/* Takes back the bytes not yet consumed, to be decoded. */
static struct error *set_encoding(struct input *input, enum encoding encoding)
{
	size_t size = input_available(input);
	TRY(vector_reserve(&input->undecoded, size));
	if (encoding == ENCODING_ZLIB && inflateInit(&input->inflater) != Z_OK)
		return error_no_memory();
	memcpy(input->undecoded.items, input_bytes(input), size);
	input->undecoded.count = size;
	input->buffer.count = input->next = 0;
	input->encoding = encoding;
	return NULL;
}

struct error *input_unpack_zlib(struct input *input)
{
	TRY(input_fill(input, 2));
	const char *bytes = input_bytes(input);
	/* The second byte tells the level of compression. */
	if (input->encoding != ENCODING_BYTES || input_available(input) < 2 || bytes[0] != 0x78 ||
	    !bytes[1] || !strchr("\x01\x5e\x9c\xda", bytes[1]))
		return NULL;
	input->ended = false;
	return set_encoding(input, ENCODING_ZLIB);
}

static enum encoding encoding_of(const char *bytes)
{
	if (memcmp(bytes, "\xff\xfe", 2) == 0 || (bytes[0] && !bytes[1] && bytes[2] && !bytes[3]))
		return ENCODING_UTF16_LITTLE;
	if (memcmp(bytes, "\xfe\xff", 2) == 0 || (!bytes[0] && bytes[1] && !bytes[2] && bytes[3]))
		return ENCODING_UTF16_BIG;
	return ENCODING_BYTES;
}

struct error *input_begin_text(struct input *input)
{
	TRY(input_fill(input, 4));
	enum encoding encoding =
		input_available(input) >= 4 ? encoding_of(input_bytes(input)) : ENCODING_BYTES;
	if (encoding != ENCODING_BYTES) {
		TRY(set_encoding(input, encoding));
		TRY(decode_utf16(input));
	}
	while (input_available(input) >= 3 && memcmp(input_bytes(input), "\xef\xbb\xbf", 3) == 0)
		input->next += 3;
	return input_unpack_zlib(input);
}
