/* Builds a selection, and turns it into a range of ids and a verdict on each context and file. */
#include "query/selection.h"

#include "base/suggest.h"
#include "base/text.h"
#include "query/patterns.h"
#include "query/periods.h"
#include "query/predicate_sql.h"

/* So few names are read sooner than any rows are. */
#define FEW_NAMES 4096
/* Reading a name takes about as long as scanning so many rows. */
#define ROWS_PER_NAME 16

struct error *table_find(const char *name, enum table_id *table)
{
	const char *names[TABLE_COUNT];
	for (*table = 0; *table < TABLE_COUNT; ++*table) {
		names[*table] = trace_tables[*table].name;
		if (strcmp(name, names[*table]) == 0)
			return NULL;
	}
	return unknown_name_error(name, "table", names, TABLE_COUNT);
}

static struct error *add_pattern(struct selection *selection, enum criterion criterion,
				 const char *text, size_t length)
{
	bool is_path = criterion == SELECT_PATH || criterion == SELECT_CGROUP ||
		       criterion == SELECT_CONTAINER_PATH;
	while (is_path && length > 1 && text[length - 1] == '/')
		length--;
	if (!length)
		return error_usage("the name is empty");
	AUTO_FREE char *pattern = strndup(text, length);
	if (!pattern)
		return error_no_memory();
	/* An import turns the backslashes of a Windows path round. */
	for (char *next = pattern; is_path && pattern[1] == ':' && *next; next++)
		*next = *next == '\\' ? '/' : *next;
	if (criterion == SELECT_PID || criterion == SELECT_TID)
		TRY(parse_integer(pattern, 0, UINT32_MAX, &(int64_t){ 0 }));
	if (criterion == SELECT_DISK && text_starts_with(pattern, "/dev/")) {
		const char *name = strrchr(pattern, '/') + 1;
		memmove(pattern, name, strlen(name) + 1);
	}
	TRY(vector_push(&selection->patterns[criterion].list, pattern));
	pattern = NULL;
	return NULL;
}

struct error *selection_add(struct selection *selection, enum criterion criterion, const char *text)
{
	/* A disk that another tool knew only by number is named like 8,0. */
	bool is_list = criterion == SELECT_PID || criterion == SELECT_TID ||
		       criterion == SELECT_TYPE || criterion == SELECT_REASON ||
		       (criterion == SELECT_DISK && text[strspn(text, "0123456789,")]);
	for (;;) {
		size_t length = strcspn(text, is_list ? "," : "");
		TRY(add_pattern(selection, criterion, text, length));
		if (!text[length])
			return NULL;
		text += length + 1;
	}
}

struct error *selection_add_condition(struct selection *selection, const char *sql)
{
	/* A comment runs to the end of its line. */
	const char *end =
		strstr(sql, "--") || (selection->where && strstr(selection->where, "--")) ? "\n" :
											    "";
	char *both = selection->where ?
			     text_format("(%s%s) AND (%s%s)", selection->where, end, sql, end) :
			     strdup(sql);
	if (!both)
		return error_no_memory();
	selection_drop_condition(selection);
	selection->where = both;
	return NULL;
}

struct error *selection_add_predicate(struct selection *selection, struct predicate *predicate)
{
	AUTO(predicate_free) struct predicate *added = predicate;
	AUTO(predicate_free) struct predicate *both = NULL;
	AUTO_FREE char *sql = NULL;
	TRY(predicate_print(selection->table, added, &sql));
	TRY(selection_predicate(selection, &both));
	if (both || !selection->where)
		TRY(predicate_add(&both, TEST_AND, TAKE(added)));
	TRY(selection_add_condition(selection, sql));
	selection->predicate = TAKE(both);
	return NULL;
}

void selection_drop_condition(struct selection *selection)
{
	free(TAKE(selection->where));
	predicate_free(TAKE(selection->predicate));
}

struct error *selection_predicate(const struct selection *selection, struct predicate **result)
{
	if (selection->where && !selection->predicate)
		*result = predicate_parse(selection->table, selection->where);
	return predicate_copy(selection->predicate, result);
}

struct error *selection_copy(struct selection *copy, const struct selection *selection)
{
	*copy = (struct selection){ selection->from, selection->to, .table = selection->table,
				    .subset = selection->subset,
				    .in_flight = selection->in_flight };
	for (int criterion = 0; criterion < CRITERION_COUNT; criterion++) {
		vector_for_each(pattern, &selection->patterns[criterion].list)
			TRY(selection_add(copy, criterion, *pattern));
	}
	if (selection->where)
		TRY(selection_add_condition(copy, selection->where));
	return predicate_copy(selection->predicate, &copy->predicate);
}

void selection_free(struct selection *selection)
{
	for (int criterion = 0; criterion < CRITERION_COUNT; criterion++) {
		vector_for_each(pattern, &selection->patterns[criterion].list)
			free(*pattern);
		vector_free(&selection->patterns[criterion].list);
	}
	selection_drop_condition(selection);
}

#define EITHER(a, b) (BIT(LABEL_##a) | BIT(LABEL_##b))

static const struct {
	bit_set labels;						/* any may match */
	bool varies;						/* between the parts of a request */
	bool (*matches)(const char *pattern, const char *text); /* NULL for a number */
} criteria[CRITERION_COUNT] = {
	[SELECT_PROCESS] = { EITHER(PROCESS_NAME, PROCESS) | BIT(LABEL_PROCESS_IN_ROLE), true,
			     name_matches },
	[SELECT_PID] = { BIT(LABEL_PID), true, NULL },
	[SELECT_PATH] = { EITHER(PURPOSE, SHOWN_PATH), true, path_matches },
	[SELECT_DISK] = { EITHER(DISK, VOLUME), false, name_matches },
	[SELECT_TYPE] = { BIT(LABEL_IO_TYPE), false, name_matches },
	[SELECT_CGROUP] = { BIT(LABEL_CGROUP), true, path_matches },
	[SELECT_REASON] = { BIT(LABEL_REASON), false, name_matches },
	[SELECT_CULPRIT] = { EITHER(CULPRIT_NAME, CULPRIT) | BIT(LABEL_CULPRIT_IN_ROLE), false,
			     name_matches },
	[SELECT_TID] = { BIT(LABEL_TID), true, NULL },
	[SELECT_THREAD] = { EITHER(THREAD_NAME, THREAD), true, name_matches },
	[SELECT_CONTAINER] = { EITHER(CONTAINER_NAME, CONTAINER), true, container_matches },
	[SELECT_POD] = { EITHER(POD, NAMESPACE_AND_POD), true, name_matches },
	[SELECT_CONTAINER_PATH] = { BIT(LABEL_CONTAINER_PATH), true, path_matches },
};

enum outcome {
	UNTRIED,
	MATCHES,
	FAILS,
};

struct matcher {
	enum criterion criterion;
	const struct patterns *patterns;
	const struct pool *texts;
	uint8_t *outcomes; /* by the id of a text, since many contexts share each */
};

static bool value_matches(const struct matcher *matcher, int64_t value)
{
	bool (*matches)(const char *pattern, const char *text) =
		criteria[matcher->criterion].matches;
	if (!known(value))
		return false;
	if (matches && matcher->outcomes[value] != UNTRIED)
		return matcher->outcomes[value] == MATCHES;
	bool found = false;
	vector_for_each(pattern, &matcher->patterns->list)
		found = found || (matches ? matches(*pattern, pool_text(matcher->texts, value)) :
					    strtoll(*pattern, NULL, 10) == value);
	if (matches)
		matcher->outcomes[value] = found ? MATCHES : FAILS;
	return found;
}

/* Whether any of the labels of one context or file does. */
static bool name_passes(const struct matcher *matcher, const struct labels *labels, bit_set wanted,
			size_t name)
{
	for (int label = 0; wanted >> label; label++) {
		if (wanted & BIT(label) && value_matches(matcher, labels->values[label][name]))
			return true;
	}
	return false;
}

static struct error *judge_files(struct filter *filter, const struct matcher *matcher,
				 const struct labels *labels)
{
	size_t count = filter->source->facts->file_count;
	if (!filter->file_passes && (filter->file_passes = malloc(count)))
		memset(filter->file_passes, PASS_BY_PATH | PASS_BY_PURPOSE, count);
	if (!filter->file_passes)
		return error_no_memory();
	bool has_purposes = matcher->criterion == SELECT_PATH;
	const int64_t *paths =
		labels->values[has_purposes ? LABEL_SHOWN_PATH : LABEL_CONTAINER_PATH];
	for (size_t file = 0; file < count; file++)
		filter->file_passes[file] &= !known(paths[file]) && has_purposes ? PASS_BY_PURPOSE :
					     value_matches(matcher, paths[file]) ? PASS_BY_PATH :
										   0;
	return NULL;
}

/* Patterns go by the names that were recorded, whatever --group-pats has made of them. */
static struct error *apply_criterion(struct dataset *dataset, struct filter *filter,
				     enum criterion criterion, const struct patterns *patterns)
{
	struct source *source = filter->source;
	struct labels *labels = dataset->is_renamed ? &source->recorded_labels : &source->labels;
	bit_set wanted = criteria[criterion].labels;
	TRY(trace_load_labels(source->trace, wanted, NULL, &dataset->texts, labels));
	size_t count = source->facts->context_count;
	if (!filter->context_passes && (filter->context_passes = malloc(count)))
		memset(filter->context_passes, PASS_BY_PATH | PASS_BY_PURPOSE, count);
	AUTO_FREE uint8_t *outcomes = calloc(dataset->texts.texts.count, sizeof(*outcomes));
	if (!filter->context_passes || !outcomes)
		return error_no_memory();
	const struct matcher matcher = { criterion, patterns, &dataset->texts, outcomes };
	bit_set of_contexts = wanted & ~file_labels;
	for (size_t context = 0; of_contexts && context < count; context++) {
		if (filter->context_passes[context] &&
		    !name_passes(&matcher, labels, of_contexts, context))
			filter->context_passes[context] &=
				criterion == SELECT_PATH ? PASS_BY_PATH : 0;
	}
	return wanted & file_labels ? judge_files(filter, &matcher, labels) : NULL;
}

/* A mark's text may repeat: the first that is later than after_ns is meant. */
static struct error *find_time(const struct source *source, const char *text, int64_t after_ns,
			       int64_t *time_ns)
{
	struct suggestion suggestion = { .typed = text };
	*time_ns = UNKNOWN;
	vector_for_each(mark, &source->facts->marks) {
		suggestion_offer(&suggestion, mark->text);
		if (strcmp(mark->text, text) == 0 && *time_ns <= after_ns)
			*time_ns = mark->time_ns;
	}
	if (known(*time_ns))
		return NULL;
	struct error *error = parse_duration(text, time_ns);
	if (!error)
		return NULL;
	error_free(error);
	return error_wrap(suggestion_error(&suggestion, "mark",
					   "give seconds, such as 1.5, or the text of a mark that "
					   "'ioledger info' lists"),
			  "%s", source->facts->path);
}

static struct error *apply_times(const struct selection *selection, struct filter *filter)
{
	const struct source *source = filter->source;
	if (selection->from) {
		TRY(find_time(source, selection->from, UNKNOWN, &filter->from_ns));
		TRY(trace_find_time(source->trace, filter->table, filter->from_ns,
				    &filter->first_id));
	}
	if (selection->to) {
		TRY(find_time(source, selection->to, filter->from_ns, &filter->to_ns));
		TRY(trace_find_time(source->trace, filter->table, filter->to_ns, &filter->last_id));
		filter->last_id--;
	}
	if (filter->to_ns < filter->from_ns)
		return error_usage("--to %s is before --from %s; swap them", selection->to,
				   selection->from);
	if (!selection->in_flight || !selection->to)
		return NULL;
	int64_t last_ended_id = filter->last_id;
	TRY(find_last_in_flight(source->trace, filter->table, filter->to_ns, &filter->last_id));
	filter->passes_end = filter->last_id > last_ended_id;
	if (filter->passes_end)
		filter->predicate_needs.fields |= BIT(IO_TIME) | BIT(IO_SINCE_INIT);
	return NULL;
}

static struct error *check_disk(const struct dataset *dataset, const char *pattern, bool *by_part)
{
	struct suggestion suggestion = { .typed = pattern };
	bool found = false;
	vector_for_each(source, &dataset->sources) {
		vector_for_each(device, &source->facts->devices) {
			suggestion_offer(&suggestion, device->name);
			if (!name_matches(pattern, device->name))
				continue;
			found = true;
			*by_part |= !device->is_disk;
		}
	}
	return found ? NULL :
		       suggestion_error(&suggestion, "disk",
					"'ioledger info' lists the trace's disks and volumes");
}

static bool tells_parts_apart(const struct column *column)
{
	return column && (column->traits & COLUMN_VARIES || column_is(column, "count"));
}

static void note_column(void *target, const char *name)
{
	struct filters *filters = target;
	filters->by_part |= tells_parts_apart(column_named(TABLE_DISK_IO, name));
}

static struct error *apply_condition(struct dataset *dataset, const struct selection *selection,
				     struct filter *filter, struct filters *filters)
{
	AUTO(predicate_free) struct predicate *predicate = NULL;
	struct error *error = trace_check_condition(filter->source->trace, filter->table,
						    selection->where, note_column, filters);
	if (error)
		return error_wrap(error, "--where");
	if (!dataset->is_renamed)
		TRY(selection_predicate(selection, &predicate));
	filter->condition = predicate ? NULL : selection->where;
	return predicate_prepare(predicate, dataset, filter->source, &filter->predicate_needs,
				 &filter->predicate);
}

static struct error *apply_subset(struct dataset *dataset, const struct predicate *subset,
				  struct filter *filter, struct filters *filters)
{
	filters->by_part |= predicate_has_column(subset, tells_parts_apart);
	TRY(predicate_prepare(subset, dataset, filter->source, &filter->predicate_needs,
			      &filter->subset));
	return filters->by_part ? NULL :
				  predicate_finish(predicate_wrap(TEST_REQUEST, filter->subset),
						   &filter->subset);
}

struct error *selection_check(const struct selection *selection)
{
	const struct patterns *patterns = selection->patterns;
	if (!column_named(selection->table, "reason") &&
	    (patterns[SELECT_REASON].list.count || patterns[SELECT_CULPRIT].list.count))
		return error_usage("--%s selects waits, so it needs --table io_wait",
				   patterns[SELECT_REASON].list.count ? "reason" : "culprit");
	vector_for_each(pattern, &patterns[SELECT_TYPE].list)
		TRY(check_type(selection->table, *pattern));
	vector_for_each(pattern, &patterns[SELECT_REASON].list)
		TRY(check_reason(*pattern));
	return NULL;
}

struct error *filters_make(struct dataset *dataset, const struct selection *selection,
			   struct filters *filters)
{
	vector_for_each(pattern, &selection->patterns[SELECT_DISK].list)
		TRY(check_disk(dataset, *pattern, &filters->by_part));
	TRY(selection_check(selection));
	vector_for_each(source, &dataset->sources) {
		if (!source->facts->has_tables[selection->table])
			return error_new("%s %s", source->facts->path,
					 trace_tables[selection->table].absence);
		TRY(vector_push(&filters->list,
				(struct filter){ source, INT64_MIN, INT64_MAX, 1,
						 source->facts->last_ids[selection->table],
						 .texts = &dataset->texts,
						 .table = selection->table }));
		struct filter *filter = &filters->list.items[filters->list.count - 1];
		TRY(apply_times(selection, filter));
		if (selection->where)
			TRY(apply_condition(dataset, selection, filter, filters));
		for (int criterion = 0; criterion < CRITERION_COUNT; criterion++) {
			const struct patterns *patterns = &selection->patterns[criterion];
			if (!patterns->list.count)
				continue;
			filters->by_part |= criteria[criterion].varies;
			TRY(apply_criterion(dataset, filter, criterion, patterns));
		}
		filter->tests_whole = !filters->by_part;
	}
	for (size_t i = 0; selection->subset && i < filters->list.count; i++)
		TRY(apply_subset(dataset, selection->subset, &filters->list.items[i], filters));
	return NULL;
}

void filters_narrow(struct filters *filters)
{
	vector_for_each(filter, &filters->list) {
		const struct column *id = id_column(filter->table);
		struct id_range own = predicate_bounds(filter->predicate, id);
		struct id_range subset = predicate_bounds(filter->subset, id);
		filter->first_id = MIN(MAX(filter->first_id, MAX(own.first, subset.first)),
				       filter->last_id + 1);
		filter->last_id =
			MAX(MIN(filter->last_id, MIN(own.last, subset.last)), filter->first_id - 1);
	}
}

void filters_free(struct filters *filters)
{
	vector_for_each(filter, &filters->list) {
		free(filter->context_passes);
		free(filter->file_passes);
		predicate_free(filter->predicate);
		predicate_free(filter->subset);
	}
	vector_free(&filters->list);
}

struct name_search {
	const struct filter *filter;
	struct used_names used;
};

static struct error *note_names(void *target, const struct io_row *row)
{
	struct name_search *search = target;
	if (filter_admits(search->filter, row))
		search->used.contexts[row->field[IO_CONTEXT]] =
			search->used.files[row->field[IO_FILE]] = true;
	return NULL;
}

static struct error *load_labels(const struct filter *filter, bit_set labels, struct pool *texts)
{
	struct source *source = filter->source;
	const struct trace_facts *facts = source->facts;
	labels &= ~source->labels.whole;
	int64_t name_count = (labels & file_labels ? facts->file_count : 0) +
			     (labels & ~file_labels ? facts->context_count : 0);
	bool is_narrow = filter_limits_time(filter) || filter->context_passes ||
			 filter->predicate || filter->subset;
	if (!is_narrow || name_count <= FEW_NAMES ||
	    filter->last_id - filter->first_id > ROWS_PER_NAME * name_count)
		return trace_load_labels(source->trace, labels, NULL, texts, &source->labels);
	AUTO_FREE bool *used = calloc(facts->context_count + facts->file_count, sizeof(*used));
	if (!used)
		return error_no_memory();
	struct name_search search = { filter, { used, used + facts->context_count } };
	struct scan scan = filter_scan(filter);
	scan.condition = NULL; /* SQLite is too slow to be asked twice */
	scan.parts = PARTS_AS_ROWS;
	scan.visit = note_names;
	scan.target = &search;
	TRY(trace_scan(source->trace, &scan));
	return trace_load_labels(source->trace, labels, &search.used, texts, &source->labels);
}

struct error *filters_load_labels(struct dataset *dataset, const struct filters *filters,
				  bit_set labels)
{
	vector_for_each(filter, &filters->list)
		TRY(load_labels(filter, labels, &dataset->texts));
	return NULL;
}

struct disk_counter {
	struct filter filter;
	struct map *counts;
};

static struct error *count_total(void *target, const struct io_row *names,
				 const struct total *total)
{
	struct disk_counter *counter = target;
	if (!filter_admits(&counter->filter, names))
		return NULL;
	int64_t disk = row_label(counter->filter.source, LABEL_DISK, names);
	int64_t *count = map_put(counter->counts, &disk, NULL);
	if (!count)
		return error_no_memory();
	*count = sum_of_known(*count, total->count);
	return NULL;
}

static struct error *count_row(void *target, const struct io_row *row)
{
	return count_total(target, row, &(struct total){ .count = !row->merged });
}

struct error *filter_count_disks(struct dataset *dataset, const struct filter *filter,
				 struct map *counts)
{
	struct disk_counter counter = { *filter, counts };
	if (!filter_tests_only_names(filter))
		counter.filter.predicate = counter.filter.subset = NULL;
	bool by_file = filter_tests_files(filter);
	struct trace *trace = filter->source->trace;
	TRY(dataset_load_labels(dataset, BIT(LABEL_DISK)));
	TRY(trace_scan_totals(trace, by_file, count_total, &counter));
	return !by_file ?
		       NULL :
		       trace_scan(trace, &(struct scan){ .parts = PARTS_AS_ROWS,
							 .last_id = INT64_MAX,
							 .visit = count_row,
							 .target = &counter,
							 .within = &filter->source->facts->gaps });
}
