#include "explain/readahead.h"

#include "store/losses.h"

#define MIN_UNUSED_BYTES (8 * MIB)
/* A reader in order also leaves one window unread, at the trace's end. */
#define MIN_MISSES 16

struct read_file {
	int64_t miss_count, fetched_bytes, disk_ns; /* of the selected buffered reads */
	int64_t asked_bytes;			    /* by anyone, until the trace's end */
	struct owners owners;
	uint32_t place;
	bool is_mapped; /* so that it may have been read unseen */
};

struct search {
	const struct label_names *names;
	const struct filter *filter;
	struct map files; /* by place */
};

static struct error *take_call(void *target, const struct io_row *row)
{
	struct search *search = target;
	const int64_t *call = row->field;
	const struct io_context *context = &search->names->contexts[call[IO_CONTEXT]];
	const char *word = context_text(search->names, LABEL_IO_TYPE, call[IO_CONTEXT]);
	bool is_fault = word && strcmp(word, call_type_names[CALL_FAULT]) == 0;
	uint32_t place = place_of(search->names, row);
	if ((!is_fault && context->io_type != IO_READ) || !place_path(search->names, place))
		return NULL;
	struct read_file *file = map_put(&search->files, &place, NULL);
	if (!file)
		return error_no_memory();
	file->place = place;
	file->is_mapped |= is_fault;
	if (!context->is_cached)
		return NULL;
	add_capped(&file->asked_bytes, plausible(call[CALL_SIZE], 0, FARTHEST, 0));
	if (call[CALL_DISK_READ] <= 0 || call[IO_ID] > search->filter->last_id ||
	    !filter_admits(search->filter, row))
		return NULL;
	file->miss_count++;
	add_capped(&file->fetched_bytes, plausible(call[CALL_DISK_READ], 0, FARTHEST, 0));
	add_capped(&file->disk_ns, plausible(call[CALL_DISK_TIME], 0, LONGEST_NS, 0));
	owners_add(&file->owners, search->names, context->process);
	return NULL;
}

/* 0 unless it is worth a finding. */
static int64_t unused_bytes(const struct read_file *file)
{
	int64_t bytes = file->fetched_bytes - file->asked_bytes;
	bool is_wasted = bytes >= MAX(MIN_UNUSED_BYTES, file->fetched_bytes / 2);
	return is_wasted && file->miss_count >= MIN_MISSES && !file->is_mapped ? bytes : 0;
}

static struct error *report(struct explanation *explanation, const struct read_file *file)
{
	struct finding *finding;
	TRY(finding_add(
		explanation,
		(struct finding){ TOPIC_PATTERN, "wasted-readahead", CONCERN_COST, file->disk_ns,
				  .process = owners_name(&file->owners, &explanation->names),
				  .path = place_path(&explanation->names, file->place),
				  .arrangement = { "process,path",
						   "count,size,disk_read,read_amplification" } },
		&finding));
	finding->headline =
		phrase(explanation, "%s had at least %s of %s read ahead that no call asked for.",
		       owners_text(explanation, &file->owners),
		       format_size(unused_bytes(file)).text, place_text(explanation, file->place));
	add_evidence(finding, "%s fetched %s from the disk, and all reads of the file returned %s.",
		     counted(explanation, file->miss_count, "read"),
		     format_size(file->fetched_bytes).text, format_size(file->asked_bytes).text);
	add_evidence(finding, "Use through a mapping, or after the recording, would not show.");
	add_evidence(finding, "What would help: posix_fadvise with POSIX_FADV_RANDOM, or a lower "
			      "read_ahead_kb for the disk.");
	finding->selection.table = TABLE_FILE_IO;
	TRY(select_types(&finding->selection, "read"));
	return select_place(explanation, &finding->selection, file->place, KIND_DATA);
}

static struct error *report_worst(struct explanation *explanation, struct search *search)
{
	struct scan scan = filter_scan(search->filter);
	scan.last_id = search->filter->source->facts->last_ids[TABLE_FILE_IO];
	scan.fields = BIT(IO_ID) | BIT(CALL_SIZE) | BIT(CALL_DISK_READ) | BIT(CALL_DISK_TIME);
	scan.visit = take_call;
	scan.target = search;
	TRY(trace_scan(search->filter->source->trace, &scan));
	const struct map *files = &search->files;
	RANK(worst, MAX_FINDINGS, i, files->count, unused_bytes(map_value_at(files, i)),
	     unused_bytes(map_value_at(files, i)));
	for_each_ranked(file, &worst)
		TRY(report(explanation, map_value_at(files, file->index)));
	return NULL;
}

struct error *report_wasted_readahead(struct explanation *explanation)
{
	struct trace *trace = explanation->names.source->trace;
	if (!explanation->has_calls ||
	    trace_info_number(trace, loss_counters[LOSS_CALLS].key) > 0 ||
	    trace_info_number(trace, loss_counters[LOSS_FAULTS_UNPLACED].key) > 0)
		return NULL;
	struct selection selection = *explanation->selection;
	selection.table = TABLE_FILE_IO;
	AUTO_FILTERS struct filters filters = { 0 };
	TRY(filters_make(explanation->dataset, &selection, &filters));
	struct search search = { &explanation->names, filters.list.items,
				 MAP_OF(uint32_t, struct read_file) };
	struct error *error = report_worst(explanation, &search);
	map_free(&search.files);
	return error;
}
