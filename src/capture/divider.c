#include "capture/divider.h"

#include "base/cleanup.h"

#define KEPT_RUNS 65536
/* More than can be in flight: past this, most belong to completions that were lost. */
#define MAX_WAITING_REQUESTS (2 * REQUEST_BUCKETS * BUCKET_SLOTS)

typedef VECTOR(struct piece_record) piece_list;

void divider_init(struct divider *divider)
{
	*divider = (struct divider){ .pieces = MAP_OF(uint64_t, piece_list) };
}

static void drop_pieces(struct divider *divider)
{
	for (size_t i = 0; i < divider->pieces.count; i++) {
		piece_list *pieces = map_value_at(&divider->pieces, i);
		divider->dropped_pieces += pieces->count;
		vector_free(pieces);
	}
	map_clear(&divider->pieces);
}

void divider_free(struct divider *divider)
{
	drop_pieces(divider);
	map_free(&divider->pieces);
	vector_free(&divider->parts);
	vector_free(&divider->stretches);
	free(divider->runs);
	free(divider->newest_runs);
}

struct error *divider_take_owner(struct divider *divider, const struct owner_record *record)
{
	if (!divider->runs)
		divider->runs = calloc(KEPT_RUNS, sizeof(*divider->runs));
	if (!divider->newest_runs)
		divider->newest_runs = calloc(KEPT_RUNS, sizeof(*divider->newest_runs));
	if (!divider->runs || !divider->newest_runs)
		return error_no_memory();
	uint32_t *newest = &divider->newest_runs[record->owner_list % KEPT_RUNS];
	divider->runs[++divider->run_count % KEPT_RUNS] = (struct owner_run){ *record, *newest };
	*newest = divider->run_count;
	return NULL;
}

struct error *divider_take_piece(struct divider *divider, const struct piece_record *record)
{
	if (divider->pieces.count >= MAX_WAITING_REQUESTS)
		drop_pieces(divider);
	piece_list *pieces = map_put(&divider->pieces, &record->pieces_key, NULL);
	return pieces ? vector_push(pieces, *record) : error_no_memory();
}

static struct part part_of(const struct probe_origin *origin, int64_t offset_bytes,
			   int64_t size_bytes)
{
	return (struct part){
		.origin = { origin->process, origin->thread, origin->submitter, origin->file,
			    origin->process ? origin->stack : 0, origin->volume,
			    origin->attribution, origin->kind, origin->io_mode },
		.size_bytes = size_bytes,
		.offset_bytes = offset_bytes,
		.file_offset_bytes = origin->file_offset < 0 ? UNKNOWN : origin->file_offset,
	};
}

/* One bio's worth. Bytes that no kept run covers stay with the bio's own origin. */
static struct error *add_by_owner(struct divider *divider, const struct probe_origin *origin,
				  struct part whole)
{
	if (divider->keeps_stretches) {
		struct part stretch = whole;
		stretch.file_offset_bytes = origin->contiguous ? whole.file_offset_bytes : UNKNOWN;
		TRY(vector_push(&divider->stretches, stretch));
	}
	size_t first = divider->parts.count;
	int64_t left_bytes = whole.size_bytes;
	bool divided = origin->owner_list && origin->contiguous && divider->newest_runs &&
		       known(whole.file_offset_bytes);
	uint32_t serial = divided ? divider->newest_runs[origin->owner_list % KEPT_RUNS] : 0;
	for (; serial && divider->run_count - serial < KEPT_RUNS;
	     serial = divider->runs[serial % KEPT_RUNS].previous) {
		const struct owner_record *run = &divider->runs[serial % KEPT_RUNS].record;
		int64_t from = MAX((int64_t)run->from_bytes, whole.file_offset_bytes);
		int64_t to = MIN((int64_t)run->from_bytes + run->size,
				 whole.file_offset_bytes + whole.size_bytes);
		if (run->owner_list != origin->owner_list || from >= to)
			continue;
		struct part part = { whole.origin, to - from, UNKNOWN, from };
		if (known(whole.offset_bytes))
			part.offset_bytes = whole.offset_bytes + from - whole.file_offset_bytes;
		part.origin.process = run->process;
		part.origin.thread = run->thread;
		part.origin.stack = run->process ? run->stack : 0;
		part.origin.attribution = run->attribution;
		TRY(vector_push(&divider->parts, part));
		left_bytes -= part.size_bytes;
	}
	/* They were found newest first. */
	for (size_t low = first, high = divider->parts.count; low + 1 < high; low++, high--) {
		struct part swapped = divider->parts.items[low];
		divider->parts.items[low] = divider->parts.items[high - 1];
		divider->parts.items[high - 1] = swapped;
	}
	if (left_bytes && left_bytes != whole.size_bytes)
		whole = (struct part){ whole.origin, left_bytes, UNKNOWN, UNKNOWN };
	return left_bytes ? vector_push(&divider->parts, whole) : NULL;
}

static int compare_inits(const void *left, const void *right)
{
	const struct piece_record *a = left, *b = right;
	return a->init_ns != b->init_ns ? COMPARE(a->init_ns, b->init_ns) :
					  COMPARE(a->sector, b->sector);
}

static struct error *add_listed(struct divider *divider, piece_list pieces, int64_t left_bytes)
{
	vector_sort(&pieces, compare_inits);
	vector_for_each(piece, &pieces) {
		if (piece->size > left_bytes)
			break;
		left_bytes -= piece->size;
		TRY(add_by_owner(
			divider, &piece->origin,
			part_of(&piece->origin, piece->sector << SECTOR_SHIFT, piece->size)));
	}
	struct part lost = { .size_bytes = left_bytes,
			     .offset_bytes = UNKNOWN,
			     .file_offset_bytes = UNKNOWN };
	return left_bytes ? vector_push(&divider->parts, lost) : NULL;
}

static struct error *add_pieces(struct divider *divider, uint64_t key, int64_t size_bytes)
{
	piece_list *found = map_get(&divider->pieces, &key);
	struct error *error = add_listed(divider, found ? *found : (piece_list){ 0 }, size_bytes);
	if (found && !divider->keeps_pieces) {
		vector_free(found);
		map_remove(&divider->pieces, &key);
	}
	return error;
}

struct error *divider_divide(struct divider *divider, struct request *request,
			     const struct probe_origin *origin, uint64_t pieces_key)
{
	struct part whole = part_of(origin, request->offset_bytes, request->size_bytes);
	bool is_broken = divider->keeps_stretches && origin->file && !origin->contiguous;
	if (!pieces_key && !origin->owner_list && !is_broken) {
		request->origin = whole.origin;
		request->file_offset_bytes = whole.file_offset_bytes;
		return NULL;
	}
	divider->parts.count = divider->stretches.count = 0;
	TRY(pieces_key ? add_pieces(divider, pieces_key, request->size_bytes) :
			 add_by_owner(divider, origin, whole));
	TRY(request_set_parts(request, divider->parts.items, divider->parts.count));
	struct error *error =
		request_add_stretches(request, divider->stretches.items, divider->stretches.count);
	if (error)
		free(TAKE(request->parts));
	return error;
}
