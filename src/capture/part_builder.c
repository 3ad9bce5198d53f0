#include "capture/part_builder.h"

#include "base/cleanup.h"

#define KEPT_RUNS 65536
/* More than can be in flight: past this, most belong to completions that were lost. */
#define MAX_WAITING_REQUESTS (2 * REQUEST_BUCKETS * BUCKET_SLOTS)

typedef VECTOR(struct piece_record) piece_list;

void part_builder_init(struct part_builder *builder)
{
	*builder = (struct part_builder){ .pieces = MAP_OF(uint64_t, piece_list) };
}

static void drop_pieces(struct part_builder *builder)
{
	for (size_t i = 0; i < builder->pieces.count; i++) {
		piece_list *pieces = map_value_at(&builder->pieces, i);
		builder->dropped_pieces += pieces->count;
		vector_free(pieces);
	}
	map_clear(&builder->pieces);
}

void part_builder_free(struct part_builder *builder)
{
	drop_pieces(builder);
	map_free(&builder->pieces);
	vector_free(&builder->parts);
	vector_free(&builder->extents);
	free(builder->runs);
	free(builder->newest_runs);
}

struct error *part_builder_take_owner(struct part_builder *builder,
				      const struct owner_record *record)
{
	if (!builder->runs)
		builder->runs = calloc(KEPT_RUNS, sizeof(*builder->runs));
	if (!builder->newest_runs)
		builder->newest_runs = calloc(KEPT_RUNS, sizeof(*builder->newest_runs));
	if (!builder->runs || !builder->newest_runs)
		return error_no_memory();
	uint32_t *newest = &builder->newest_runs[record->owner_list % KEPT_RUNS];
	builder->runs[++builder->run_count % KEPT_RUNS] = (struct owner_run){ *record, *newest };
	*newest = builder->run_count;
	return NULL;
}

struct error *part_builder_take_piece(struct part_builder *builder,
				      const struct piece_record *record)
{
	if (builder->pieces.count >= MAX_WAITING_REQUESTS)
		drop_pieces(builder);
	piece_list *pieces = map_put(&builder->pieces, &record->pieces_key, NULL);
	return pieces ? vector_push(pieces, *record) : error_no_memory();
}

static int64_t file_offset_of(const struct probe_origin *origin)
{
	return origin->file_offset < 0 ? UNKNOWN : origin->file_offset;
}

static struct part part_of(const struct probe_origin *origin, int64_t offset_bytes,
			   int64_t size_bytes)
{
	return (struct part){
		.origin = origin_of(origin),
		.size_bytes = size_bytes,
		.offset_bytes = offset_bytes,
		.file_offset_bytes = file_offset_of(origin),
	};
}

/* One bio's worth. Bytes that no kept run covers stay with the bio's own origin. */
static struct error *add_by_owner(struct part_builder *builder, const struct probe_origin *origin,
				  struct part whole)
{
	if (builder->keeps_extents) {
		struct part extent = whole;
		extent.file_offset_bytes = origin->contiguous ? whole.file_offset_bytes : UNKNOWN;
		TRY(vector_push(&builder->extents, extent));
	}
	size_t first = builder->parts.count;
	int64_t left_bytes = whole.size_bytes;
	bool divided = origin->owner_list && origin->contiguous && builder->newest_runs &&
		       known(whole.file_offset_bytes);
	uint32_t serial = divided ? builder->newest_runs[origin->owner_list % KEPT_RUNS] : 0;
	for (; serial && builder->run_count - serial < KEPT_RUNS;
	     serial = builder->runs[serial % KEPT_RUNS].previous) {
		const struct owner_record *run = &builder->runs[serial % KEPT_RUNS].record;
		int64_t from = MAX((int64_t)run->from_bytes, whole.file_offset_bytes);
		int64_t to = MIN((int64_t)run->from_bytes + run->size,
				 whole.file_offset_bytes + whole.size_bytes);
		if (run->owner_list != origin->owner_list || from >= to)
			continue;
		struct part part = { .origin = whole.origin,
				     .size_bytes = to - from,
				     .offset_bytes = UNKNOWN,
				     .file_offset_bytes = from };
		if (known(whole.offset_bytes))
			part.offset_bytes = whole.offset_bytes + from - whole.file_offset_bytes;
		part.origin.process = run->process;
		part.origin.thread = run->thread;
		part.origin.stack = run->process ? run->stack : 0;
		part.origin.attribution = run->attribution;
		TRY(vector_push(&builder->parts, part));
		left_bytes -= part.size_bytes;
	}
	/* They were found newest first. */
	for (size_t low = first, high = builder->parts.count; low + 1 < high; low++, high--) {
		struct part swapped = builder->parts.items[low];
		builder->parts.items[low] = builder->parts.items[high - 1];
		builder->parts.items[high - 1] = swapped;
	}
	if (left_bytes && left_bytes != whole.size_bytes)
		whole = (struct part){ .origin = whole.origin,
				       .size_bytes = left_bytes,
				       .offset_bytes = UNKNOWN,
				       .file_offset_bytes = UNKNOWN };
	return left_bytes ? vector_push(&builder->parts, whole) : NULL;
}

static int compare_inits(const void *left, const void *right)
{
	const struct piece_record *a = left, *b = right;
	return a->init_ns != b->init_ns ? COMPARE(a->init_ns, b->init_ns) :
					  COMPARE(a->sector, b->sector);
}

static struct error *add_listed(struct part_builder *builder, piece_list pieces, int64_t left_bytes)
{
	vector_sort(&pieces, compare_inits);
	vector_for_each(piece, &pieces) {
		if (piece->size > left_bytes)
			break;
		left_bytes -= piece->size;
		TRY(add_by_owner(
			builder, &piece->origin,
			part_of(&piece->origin, piece->sector << SECTOR_SHIFT, piece->size)));
	}
	struct part lost = { .size_bytes = left_bytes,
			     .offset_bytes = UNKNOWN,
			     .file_offset_bytes = UNKNOWN };
	return left_bytes ? vector_push(&builder->parts, lost) : NULL;
}

static struct error *add_pieces(struct part_builder *builder, uint64_t key, int64_t size_bytes)
{
	piece_list *found = map_get(&builder->pieces, &key);
	struct error *error = add_listed(builder, found ? *found : (piece_list){ 0 }, size_bytes);
	if (found && !builder->keeps_pieces) {
		vector_free(found);
		map_remove(&builder->pieces, &key);
	}
	return error;
}

struct error *part_builder_build(struct part_builder *builder, struct request *request,
				 const struct probe_origin *origin, uint64_t pieces_key)
{
	bool is_broken = builder->keeps_extents && origin->file && !origin->contiguous;
	if (!pieces_key && !origin->owner_list && !is_broken) {
		request->origin = origin_of(origin);
		request->file_offset_bytes = file_offset_of(origin);
		return NULL;
	}
	struct part whole = part_of(origin, request->offset_bytes, request->size_bytes);
	builder->parts.count = builder->extents.count = 0;
	TRY(pieces_key ? add_pieces(builder, pieces_key, request->size_bytes) :
			 add_by_owner(builder, origin, whole));
	TRY(request_set_parts(request, builder->parts.items, builder->parts.count));
	struct error *error =
		request_add_extents(request, builder->extents.items, builder->extents.count);
	if (error)
		free(TAKE(request->parts));
	return error;
}
