#include "ledger/request.h"

#include "ledger/thread_ids.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const io_type_names[IO_TYPE_COUNT] = {
	NULL, "read", "write", "flush", "discard", "zeroes", "passthrough", "other",
};
const char *const call_type_names[CALL_TYPE_COUNT] = {
	NULL,	  "open",  "read",  "write",	       "fault", "fsync",    "fdatasync",
	"syncfs", "sync",  "msync", "sync_file_range", "clone", "rename",   "unlink",
	"mkdir",  "rmdir", "link",  "symlink",	       "mknod", "truncate", "fallocate",
};
const char *const call_interface_names[INTERFACE_COUNT] = {
	NULL, "libaio", "io_uring", "sendfile", "splice", "copy_file_range",
};
const char *const io_kind_names[KIND_COUNT] = {
	NULL, "data", "metadata", "journal", "swap", "raw",
};
const char *const io_mode_names[MODE_COUNT] = {
	NULL, "direct", "buffered", "readahead", "writeback", "swap",
};
const char *const attribution_names[ATTRIBUTION_COUNT] = {
	NULL, "submitter", "dirtier", "fsync", "shared",
};
const char *const io_state_names[STATE_COUNT] = { "complete", "unfinished", "partial" };
const char *const io_flag_names[FLAG_COUNT] = {
	"sync",	      "meta",	"prio",	  "fua",      "preflush",  "readahead",
	"background", "nowait", "polled", "requeued", "throttled",
};

struct error *request_copy_parts(struct request *copy)
{
	const struct part *parts = copy->parts;
	size_t count = copy->part_count + copy->extent_count;
	if (!count)
		return NULL;
	if (!(copy->parts = reallocarray(NULL, count, sizeof(*parts))))
		return error_no_memory();
	memcpy(copy->parts, parts, count * sizeof(*parts));
	return NULL;
}

struct request request_blank(void)
{
	return (struct request){
		.init_ns = UNKNOWN,
		.issue_ns = UNKNOWN,
		.complete_ns = UNKNOWN,
#define REPORTED(field, name, ...) .name = UNKNOWN,
#include "schema/disk_io.def"
		.priority = PRIORITY_UNKNOWN,
	};
}

/* Where the file is unknown, kind and attribution are all that tell two pieces apart. */
static bool same_part(const struct origin *a, const struct origin *b, bool by_stack)
{
	return (a->stack == b->stack || !by_stack) && a->process == b->process &&
	       a->file == b->file && a->kind == b->kind &&
	       (a->process || a->attribution == b->attribution);
}

static void absorb(struct part *part, const struct part *piece)
{
#define KEEP_IF_AGREED(field) \
	part->origin.field = part->origin.field == piece->origin.field ? part->origin.field : 0
	if (!is_same_thread(part->origin.thread, piece->origin.thread))
		part->origin.thread = 0;
	KEEP_IF_AGREED(submitter);
	KEEP_IF_AGREED(stack);
	KEEP_IF_AGREED(volume);
	KEEP_IF_AGREED(attribution);
	KEEP_IF_AGREED(io_mode);
#undef KEEP_IF_AGREED
	part->size_bytes += piece->size_bytes;
	if (piece->offset_bytes < part->offset_bytes) {
		part->offset_bytes = piece->offset_bytes;
		part->file_offset_bytes = piece->file_offset_bytes;
	}
}

/* A part has one range on the disk, so pieces with others' bytes between them stay apart. */
static bool adjoin(const struct part *a, const struct part *b)
{
	if (!known(a->offset_bytes) || !known(b->offset_bytes))
		return a->offset_bytes == b->offset_bytes;
	return a->offset_bytes - b->offset_bytes == b->size_bytes ||
	       b->offset_bytes - a->offset_bytes == a->size_bytes;
}

/* Returns how many parts there are then. A piece can close the gap between two. */
static size_t add_piece(struct part *parts, size_t count, struct part piece)
{
	struct part *joined = NULL;
	for (size_t i = 0; i < count; i++) {
		if (!adjoin(&parts[i], &piece) || !same_part(&parts[i].origin, &piece.origin, true))
			continue;
		if (joined) {
			absorb(joined, &parts[i]);
			memmove(parts + i, parts + i + 1, (count - i - 1) * sizeof(*parts));
			return count - 1;
		}
		joined = &parts[i];
		absorb(joined, &piece);
	}
	if (!joined)
		parts[count++] = piece;
	return count;
}

struct error *request_set_parts(struct request *request, struct part *pieces, size_t count)
{
	bool divisible = request->size_bytes <= LARGEST_DIVIDED_BYTES, is_whole = true;
	for (size_t i = 1; i < count && is_whole; i++)
		is_whole = same_part(&pieces[0].origin, &pieces[i].origin, divisible);
	size_t part_count = MIN(count, 1);
	for (size_t i = 1; i < count; i++) {
		if (is_whole)
			absorb(&pieces[0], &pieces[i]);
		else
			part_count = add_piece(pieces, part_count, pieces[i]);
	}
	if (!part_count)
		return NULL;
	request->origin = pieces[0].origin;
	request->file_offset_bytes = pieces[0].file_offset_bytes;
	if (part_count == 1)
		return NULL;
	if (!divisible) {
		request->origin = (struct origin){ .attribution = BY_SEVERAL };
		request->file_offset_bytes = UNKNOWN;
		return NULL;
	}
	request->parts = reallocarray(NULL, part_count, sizeof(*pieces));
	if (!request->parts)
		return error_no_memory();
	memcpy(request->parts, pieces, part_count * sizeof(*pieces));
	request->part_count = part_count;
	return NULL;
}

struct error *request_add_extents(struct request *request, const struct part *extents, size_t count)
{
	if (!count)
		return NULL;
	struct part *all = reallocarray(request->parts, request->part_count + count, sizeof(*all));
	if (!all)
		return error_no_memory();
	memcpy(all + request->part_count, extents, count * sizeof(*all));
	request->parts = all;
	request->extent_count = count;
	return NULL;
}

struct flag_words format_io_flags(uint16_t flags)
{
	struct flag_words words = { "" };
	char *end = words.text;
	for (int flag = 0; flag < FLAG_COUNT; flag++) {
		if (flags & 1U << flag)
			end += sprintf(end, "%s%s", end == words.text ? "" : ",",
				       io_flag_names[flag]);
	}
	return words;
}

struct short_text format_priority(uint16_t priority)
{
	static const char *const classes[] = { "none", "rt", "be", "idle" };
	struct short_text name = { "" };
	unsigned class = priority >> PRIORITY_CLASS_SHIFT;
	if (class == 1 || class == 2)
		snprintf(name.text, sizeof(name.text), "%s/%u", classes[class], priority & 7U);
	else if (class < ARRAY_SIZE(classes))
		snprintf(name.text, sizeof(name.text), "%s", classes[class]);
	return name;
}

struct short_text format_io_error(uint16_t error)
{
	struct short_text name = { "" };
	const char *symbol = error ? strerrorname_np(error) : "";
	if (symbol)
		snprintf(name.text, sizeof(name.text), "%s", symbol);
	else
		snprintf(name.text, sizeof(name.text), "E%u", error);
	return name;
}
