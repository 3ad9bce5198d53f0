/* Runs the topics over one replay of the trace, and ranks what they find. */
#include "explain/explain.h"

#include "base/progress.h"
#include "base/suggest.h"
#include "explain/topic.h"
#include "explain/waits.h"
#include "query/pivot.h"
#include "store/info_keys.h"

#define TOPIC_FIELDS                                                                            \
	(BIT(IO_SINCE_ISSUE) | BIT(IO_OFFSET) | BIT(IO_BUSY) | BIT(IO_QD_INIT) | BIT(IO_SEEK) | \
	 BIT(IO_FILE_OFFSET) | BIT(IO_VOLUME_TIME))
#define MAX_IN_OVERVIEW 5
#define MAX_OF_ONE_SORT_IN_OVERVIEW 2

const char *const topic_names[TOPIC_COUNT] = { "waits",	  "stalls", "flushes",
					       "pattern", "writes", "idle" };

/* The last goes with every topic. */
static const struct topic_steps *const topics[TOPIC_COUNT + 1] = {
	&waits_topic,  &stalls_topic, &flushes_topic,	     &pattern_topic,
	&writes_topic, &idle_topic,   &kernel_threads_topic,
};

static bool is_lossy(const struct source *source)
{
	vector_for_each(figure, &source->facts->figures) {
		if (figure_verdict(figure) == VERDICT_DIFFERS)
			return true;
	}
	return trace_info_number(source->trace, INFO_LOST_IOS) > 0;
}

/* What `stalls` says must agree with the waits. */
static bool is_needed(const struct explanation *explanation, enum topic topic)
{
	enum topic asked = explanation->topic;
	if (topic == TOPIC_WAITS)
		return explanation->has_waits &&
		       (asked == EVERY_TOPIC || asked == TOPIC_WAITS || asked == TOPIC_STALLS);
	return asked == EVERY_TOPIC || topic == asked || topic == TOPIC_COUNT;
}

static struct error *run_topics(struct explanation *explanation)
{
	const struct filter *filter = &explanation->filters.list.items[0];
	int64_t end_ns = MAX(filter->source->facts->end_ns, 0);
	explanation->span_ns = MAX(MIN(filter->to_ns, end_ns) - MAX(filter->from_ns, 0), 0);
	explanation->is_lossy = is_lossy(filter->source);
	struct listener listeners[MAX_LISTENERS];
	size_t count = 0;
	for (enum topic topic = 0; topic <= TOPIC_COUNT; topic++) {
		if (!is_needed(explanation, topic))
			continue;
		struct explanation **state = topic_array(explanation, 1, topics[topic]->state_size);
		if (!state)
			break;
		*state = explanation;
		explanation->states[topic] = state;
		if (topics[topic]->begin)
			topics[topic]->begin(state);
		listeners[count++] =
			(struct listener){ topics[topic]->take, state, topics[topic]->look_ahead };
	}
	TRY(TAKE(explanation->error));
	progress_begin(filter->last_id - filter->first_id + 1);
	TRY(replay_run(&(struct replay){ filter, &explanation->names, filter->first_id,
					 filter->last_id, listeners, count, TOPIC_FIELDS }));
	progress_begin(0);
	for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
		if (explanation->states[topic])
			TRY(topics[topic]->conclude(explanation->states[topic]));
	}
	return TAKE(explanation->error);
}

/* Waits lead, as the time that threads lost. Only a delay by another outranks the ordinary ones. */
static int tier_of(const struct finding *finding)
{
	if (finding->topic != TOPIC_WAITS || finding->concern == CONCERN_NONE)
		return finding->concern == CONCERN_DELAY ? 1 : 3;
	return finding->concern == CONCERN_CONTEXT ? 2 : 0;
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;
	if (tier_of(a) != tier_of(b))
		return COMPARE(tier_of(a), tier_of(b));
	if (a->concern != b->concern)
		return COMPARE(a->concern, b->concern);
	if (a->ranks_last != b->ranks_last)
		return COMPARE(a->ranks_last, b->ranks_last);
	if (a->weight_ns != b->weight_ns)
		return COMPARE(b->weight_ns, a->weight_ns);
	return a->topic != b->topic ? COMPARE(a->topic, b->topic) :
				      strcmp(a->headline, b->headline);
}

/* Each sort of stall or wait answers another question, where a topic's other findings tend to
 * overlap. */
static bool are_alike(const struct finding *a, const struct finding *b)
{
	return a->topic == b->topic && ((a->topic != TOPIC_STALLS && a->topic != TOPIC_WAITS) ||
					strcmp(a->name, b->name) == 0);
}

/* Of the topics that found nothing, only stalls says so: that the disk is innocent is news. */
static void keep_overview(struct explanation *explanation)
{
	size_t kept = 0;
	vector_for_each(finding, &explanation->findings) {
		size_t alike = 0;
		for (size_t i = 0; i < kept; i++)
			alike += are_alike(&explanation->findings.items[i], finding);
		if (kept < MAX_IN_OVERVIEW && alike < MAX_OF_ONE_SORT_IN_OVERVIEW &&
		    (finding->concern != CONCERN_NONE || finding->topic == TOPIC_STALLS))
			explanation->findings.items[kept++] = *finding;
		else
			selection_free(&finding->selection);
	}
	explanation->findings.count = kept;
}

static struct error *list_tables(struct explanation *explanation, enum topic topic)
{
	for (const struct table_maker *maker = topics[topic]->tables; maker->name; maker++) {
		if (maker->table == TABLE_FILE_IO && !explanation->has_calls)
			continue;
		TRY(vector_push(&explanation->tables,
				(struct explanation_table){ maker->name, maker->title, maker,
							    .arrangement = maker->arrangement }));
		struct selection *selection =
			&explanation->tables.items[explanation->tables.count - 1].selection;
		TRY(selection_copy(selection, maker->table == TABLE_IO_WAIT ?
						      &explanation->wait_selection :
						      explanation->selection));
		selection->table = maker->table;
		if (maker->condition)
			TRY(selection_add_condition(selection, maker->condition));
		if (maker->types)
			TRY(select_types(selection, maker->types));
		if (maker->is_of_awaited)
			TRY(selection_add_condition(selection, explanation->names.awaited_sql));
	}
	return NULL;
}

/* For the topic `waits`, the user's selection is of waits. For the others it is of disk I/O. */
static struct error *share_selection(struct explanation *explanation, const struct selection *given)
{
	const bool *has_tables = explanation->dataset->sources.items[0].facts->has_tables;
	struct selection *of_disks = &explanation->disk_selection;
	explanation->selection = of_disks;
	explanation->wait_selection = *of_disks = *given;
	explanation->wait_selection.table = TABLE_IO_WAIT;
	of_disks->table = TABLE_DISK_IO;
	if (explanation->topic == TOPIC_WAITS) {
		explanation->has_waits = true;
		explanation->selects_only_waits = given->where || selects_by_cause(given);
		of_disks->where = NULL;
		of_disks->predicate = NULL;
		of_disks->patterns[SELECT_REASON] = of_disks->patterns[SELECT_CULPRIT] =
			(struct patterns){ 0 };
		/* That the trace has no waits is best told before it is read. */
		AUTO_FILTERS struct filters filters = { 0 };
		return filters_make(explanation->dataset, &explanation->wait_selection, &filters);
	}
	bool is_of_disks = given->where || given->patterns[SELECT_TYPE].list.count;
	explanation->has_calls = has_tables[TABLE_FILE_IO] && !is_of_disks;
	explanation->has_waits = has_tables[TABLE_IO_WAIT] && !is_of_disks;
	bool misses_waits = has_tables[TABLE_IO_WAIT] && (explanation->topic == EVERY_TOPIC ||
							  explanation->topic == TOPIC_STALLS);
	if (!is_of_disks || (!has_tables[TABLE_FILE_IO] && !misses_waits))
		return NULL;
	return ADD_REMARK(&explanation->notes,
			  "--type and --where select disk I/O, so %s are left out",
			  !misses_waits		    ? "file calls" :
			  has_tables[TABLE_FILE_IO] ? "file calls and waits" :
						      "waits");
}

struct error *explanation_make(struct dataset *dataset, const struct selection *selection,
			       enum topic topic, struct explanation **result)
{
	AUTO(explanation_free) struct explanation *explanation = calloc(1, sizeof(*explanation));
	if (!explanation)
		return error_no_memory();
	*explanation = (struct explanation){ .topic = topic, dataset };
	TRY(share_selection(explanation, selection));
	TRY(filters_make(dataset, explanation->selection, &explanation->filters));
	TRY(label_names_load(dataset, &explanation->names));
	TRY(run_topics(explanation));
	vector_sort(&explanation->findings, compare_findings);
	if (explanation->states[TOPIC_WAITS])
		reconcile_with_waits(explanation);
	TRY(TAKE(explanation->error));
	if (topic == EVERY_TOPIC)
		keep_overview(explanation);
	else
		TRY(list_tables(explanation, topic));
	TRY(list_tables(explanation, TOPIC_COUNT));
	TRY(loop_device_notes(dataset, explanation->selection, &explanation->notes));
	*result = TAKE(explanation);
	return NULL;
}

void explanation_free(struct explanation *explanation)
{
	if (!explanation)
		return;
	vector_for_each(finding, &explanation->findings)
		selection_free(&finding->selection);
	vector_for_each(table, &explanation->tables)
		selection_free(&table->selection);
	vector_free(&explanation->findings);
	vector_free(&explanation->tables);
	remarks_free(&explanation->notes);
	for (enum topic topic = 0; topic <= TOPIC_COUNT; topic++) {
		if (explanation->states[topic] && topics[topic]->release)
			topics[topic]->release(explanation->states[topic]);
	}
	vector_for_each(array, &explanation->arrays)
		free(*array);
	vector_free(&explanation->arrays);
	filters_free(&explanation->filters);
	label_names_free(&explanation->names);
	pool_free(&explanation->texts);
	error_free(explanation->error);
	free(explanation);
}

struct error *explanation_emit(struct explanation *explanation,
			       const struct explanation_table *table, size_t max_rows,
			       const struct row_sink *sink)
{
	if (!table->maker->emit) {
		struct arrangement arrangement = table->arrangement;
		arrangement.top = max_rows == SIZE_MAX ? 0 : (int64_t)max_rows;
		arrangement.inner_top = MIN(arrangement.inner_top, arrangement.top);
		AUTO(pivot_free) struct pivot *pivot = NULL;
		TRY(pivot_make(explanation->dataset, &table->selection, &arrangement, false,
			       &pivot));
		return pivot_emit(pivot, LAYOUT_LEAVES, sink);
	}
	enum topic topic;
	TRY(topic_of_table(table->name, &topic));
	TRY(table->maker->emit(explanation->states[topic], max_rows, sink));
	return TAKE(explanation->error);
}

struct error *topic_of_table(const char *name, enum topic *topic)
{
	struct suggestion suggestion = { .typed = name };
	for (*topic = 0; *topic <= TOPIC_COUNT; ++*topic) {
		for (const struct table_maker *maker = topics[*topic]->tables; maker->name;
		     maker++) {
			if (strcmp(name, maker->name) == 0)
				return NULL;
			suggestion_offer(&suggestion, maker->name);
		}
	}
	return suggestion_error(&suggestion, "table", "'ioledger explain --help' lists them");
}
