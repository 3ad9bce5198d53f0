#include "import/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"

#define CHUNK_BYTES ((size_t)(128 * KIB))
#define MAX_UTF16_CHARACTER_BYTES 4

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
	if (input->encoding == ENCODING_UTF16)
		iconv_close(input->converter);
	vector_free(&input->buffer);
	vector_free(&input->undecoded);
}

/* Appends to the *count bytes at `bytes`. */
static struct error *read_chunk(struct input *input, char *bytes, size_t *count)
{
	int got = gzread(input->file, bytes + *count, CHUNK_BYTES);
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

/* A character that the end of the file cuts is dropped, and leaves a last line that is cut short.
 */
static struct error *decode_utf16(struct input *input)
{
	char *in = input->undecoded.items, *out = input->buffer.items + input->buffer.count;
	size_t size = input->undecoded.count, in_left = size, out_left = 2 * size;
	bool invalid = iconv(input->converter, &in, &in_left, &out, &out_left) == (size_t)-1 &&
		       errno == EILSEQ;
	/* The text before it is given out first, so that the error names the right line. */
	if (invalid && in_left == size)
		return error_new(
			"it is not valid UTF-16, as it holds half of a surrogate pair; to drop that, pipe it in from iconv -c -f UTF-16 -t UTF-8");
	input->buffer.count = out - input->buffer.items;
	vector_drop_front(&input->undecoded, size - in_left);
	input->ended = input->file_ended && !invalid;
	return NULL;
}

/* What follows the stream is plain again. */
static struct error *decode_zlib(struct input *input)
{
	z_stream *stream = &input->inflater;
	size_t size = input->undecoded.count;
	stream->next_in = (unsigned char *)input->undecoded.items;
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
	input->ended = input->file_ended;
	return NULL;
}

static struct error *decode(struct input *input)
{
	if (input->undecoded.count < MAX_UTF16_CHARACTER_BYTES && !input->file_ended) {
		TRY(vector_reserve(&input->undecoded, input->undecoded.count + CHUNK_BYTES));
		TRY(read_chunk(input, input->undecoded.items, &input->undecoded.count));
	}
	TRY(vector_reserve(&input->buffer,
			   input->buffer.count + CHUNK_BYTES + 2 * input->undecoded.count + 1));
	return input->encoding == ENCODING_ZLIB ? decode_zlib(input) : decode_utf16(input);
}

struct error *input_fill(struct input *input, size_t wanted)
{
	while (input_available(input) < wanted && !input->ended) {
		vector_drop_front(&input->buffer, TAKE_VALUE(input->next, 0));
		if (input->encoding != ENCODING_BYTES) {
			TRY(decode(input));
			continue;
		}
		TRY(vector_reserve(&input->buffer, input->buffer.count + CHUNK_BYTES + 1));
		TRY(read_chunk(input, input->buffer.items, &input->buffer.count));
		input->ended = input->file_ended;
	}
	return NULL;
}

/* Takes back the bytes not yet consumed, to be decoded. */
static struct error *set_encoding(struct input *input, enum encoding encoding)
{
	size_t size = input_available(input);
	input->encoding = encoding;
	TRY(vector_reserve(&input->undecoded, size));
	memcpy(input->undecoded.items, input_bytes(input), size);
	input->undecoded.count = size;
	input->buffer.count = input->next = 0;
	input->ended = false;
	return NULL;
}

bool input_starts_with(const struct input *input, const char *bytes)
{
	size_t length = strlen(bytes);
	return input_available(input) >= length && memcmp(input_bytes(input), bytes, length) == 0;
}

struct error *input_unpack_zlib(struct input *input)
{
	TRY(input_fill(input, 2));
	const char *bytes = input_bytes(input);
	/* The second byte tells the level of compression. */
	if (input->encoding != ENCODING_BYTES || input_available(input) < 2 || bytes[0] != 0x78 ||
	    !bytes[1] || !strchr("\x01\x5e\x9c\xda", bytes[1]))
		return NULL;
	if (inflateInit(&input->inflater) != Z_OK)
		return error_no_memory();
	return set_encoding(input, ENCODING_ZLIB);
}

struct error *input_begin_text(struct input *input)
{
	static const char utf8_mark[] = "\xef\xbb\xbf";
	TRY(input_fill(input, strlen(utf8_mark)));
	if (input_starts_with(input, "\xff\xfe") || input_starts_with(input, "\xfe\xff")) {
		/* iconv takes the byte order from the mark, and drops it. */
		input->converter = iconv_open("UTF-8", "UTF-16");
		if ((intptr_t)input->converter == -1)
			return errno == ENOMEM ?
				       error_no_memory() :
				       error_new(
					       "it is UTF-16, which this build cannot convert; pipe it in from iconv -f UTF-16 -t UTF-8");
		TRY(set_encoding(input, ENCODING_UTF16));
		TRY(input_fill(input, 1));
	}
	/* A program that took one mark for text can have added another. */
	while (input_starts_with(input, utf8_mark))
		input->next += strlen(utf8_mark);
	return input_unpack_zlib(input);
}
