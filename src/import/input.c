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
		return error_new("it is a folder; name the files in it");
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
	input->ended = (size_t)got < CHUNK_BYTES;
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
		if (high && at + 4 > size && !input->ended)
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

struct error *input_fill(struct input *input, size_t wanted)
{
	while (input_available(input) < wanted && !input->ended) {
		vector_drop_front(&input->buffer, TAKE_VALUE(input->next, 0));
		if (input->encoding == ENCODING_BYTES) {
			TRY(vector_reserve(&input->buffer, input->buffer.count + CHUNK_BYTES + 1));
			TRY(read_chunk(input, input->buffer.items + input->buffer.count,
				       &input->buffer.count));
			continue;
		}
		TRY(vector_reserve(&input->undecoded, input->undecoded.count + CHUNK_BYTES));
		TRY(read_chunk(input, input->undecoded.items + input->undecoded.count,
			       &input->undecoded.count));
		TRY(decode_utf16(input));
	}
	return NULL;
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
	size_t size = input_available(input);
	if (size >= 4)
		input->encoding = encoding_of(input_bytes(input));
	if (input->encoding != ENCODING_BYTES) {
		TRY(vector_reserve(&input->undecoded, size));
		memcpy(input->undecoded.items, input_bytes(input), size);
		input->undecoded.count = size;
		input->buffer.count = input->next = 0;
		TRY(decode_utf16(input));
	}
	while (input_available(input) >= 3 && memcmp(input_bytes(input), "\xef\xbb\xbf", 3) == 0)
		input->next += 3;
	return NULL;
}
