/* Runs the topics over one replay of the trace, and ranks what they find. */
#include "explain/explain.h"

#include "base/suggest.h"
#include "explain/topic.h"
#include "query/pivot.h"
#include "store/info_keys.h"

#define TOPIC_FIELDS                                                                            \
	(BIT(IO_SINCE_ISSUE) | BIT(IO_OFFSET) | BIT(IO_BUSY) | BIT(IO_QD_INIT) | BIT(IO_SEEK) | \
	 BIT(IO_FILE_OFFSET) | BIT(IO_VOLUME_TIME))
#define MAX_IN_OVERVIEW 5
#define MAX_OF_ONE_SORT_IN_OVERVIEW 2

const char *const topic_names[TOPIC_COUNT] = { "stalls", "flushes", "pattern", "writes", "idle" };

/* The last goes with every topic. */
static const struct topic_steps *const topics[TOPIC_COUNT + 1] = {
	&stalls_topic, &flushes_topic, &pattern_topic,
	&writes_topic, &idle_topic,    &kernel_threads_topic,
};

static bool is_lossy(const struct source *source)
{
	vector_for_each(figure, &source->facts->figures) {
		if (figure_verdict(figure) == VERDICT_DIFFERS)
			return true;
	}
	return trace_info_number(source->trace, INFO_LOST_IOS) > 0;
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
		if (explanation->topic != EVERY_TOPIC && topic != explanation->topic &&
		    topic != TOPIC_COUNT)
			continue;
		struct explanation **state = topic_array(explanation, 1, topics[topic]->state_size);
		if (!state)
			break;
		*state = explanation;
		explanation->states[topic] = state;
		if (topics[topic]->begin)
			topics[topic]->begin(state);
		listeners[count++] = (struct listener){ topics[topic]->take, state };
	}
	TRY(TAKE(explanation->error));
	TRY(replay_run(&(struct replay){ filter, &explanation->names, filter->first_id,
					 filter->last_id, listeners, count, TOPIC_FIELDS }));
	for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
		if (explanation->states[topic])
			TRY(topics[topic]->conclude(explanation->states[topic]));
	}
	return TAKE(explanation->error);
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;
	if (a->concern != b->concern)
		return COMPARE(a->concern, b->concern);
	if (a->weight_ns != b->weight_ns)
		return COMPARE(b->weight_ns, a->weight_ns);
	return a->topic != b->topic ? COMPARE(a->topic, b->topic) :
				      strcmp(a->headline, b->headline);
}

/* Each sort of stall answers another question, where a topic's other findings tend to overlap. */
static bool are_alike(const struct finding *a, const struct finding *b)
{
	return a->topic == b->topic && (a->topic != TOPIC_STALLS || strcmp(a->name, b->name) == 0);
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
		if (maker->calls && !explanation->has_calls)
			continue;
		TRY(vector_push(&explanation->tables,
				(struct explanation_table){ maker->name, maker->title, maker,
							    .arrangement = maker->arrangement }));
		struct selection *selection =
			&explanation->tables.items[explanation->tables.count - 1].selection;
		TRY(selection_copy(selection, explanation->selection));
		if (maker->calls) {
			selection->table = TABLE_FILE_IO;
			TRY(selection_add_condition(selection, maker->calls));
		}
		if (maker->types)
			TRY(select_types(selection, maker->types));
		if (maker->is_of_awaited)
			TRY(selection_add_condition(selection, explanation->names.awaited_sql));
	}
	return NULL;
}

struct error *explanation_make(struct dataset *dataset, const struct selection *selection,
			       enum topic topic, struct explanation **result)
{
	AUTO(explanation_free) struct explanation *explanation = calloc(1, sizeof(*explanation));
	if (!explanation)
		return error_no_memory();
	*explanation = (struct explanation){ .selection = selection, topic, dataset };
	bool is_of_disks = selection->where || selection->patterns[SELECT_TYPE].list.count;
	explanation->has_calls =
		dataset->sources.items[0].facts->has_tables[TABLE_FILE_IO] && !is_of_disks;
	if (dataset->sources.items[0].facts->has_tables[TABLE_FILE_IO] && is_of_disks)
		TRY(ADD_REMARK(&explanation->notes,
			       "--type and --where select disk I/O, so file calls are left out"));
	TRY(filters_make(dataset, selection, &explanation->filters));
	TRY(label_names_load(dataset, &explanation->names));
	TRY(run_topics(explanation));
	vector_sort(&explanation->findings, compare_findings);
	if (topic == EVERY_TOPIC)
		keep_overview(explanation);
	else
		TRY(list_tables(explanation, topic));
	TRY(list_tables(explanation, TOPIC_COUNT));
	TRY(loop_device_notes(dataset, selection, &explanation->notes));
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
	if (table->maker->calls) {
		struct arrangement arrangement = table->arrangement;
		arrangement.top = max_rows == SIZE_MAX ? 0 : (int64_t)max_rows;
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
