/* Runs the topics over one replay of the trace, and ranks what they find. */
#include "base/suggest.h"
#include "explain/inquiry.h"
#include "query/pivot.h"
#include "store/info_keys.h"

#define TOPIC_FIELDS                                                                            \
	(BIT(IO_SINCE_ISSUE) | BIT(IO_OFFSET) | BIT(IO_BUSY) | BIT(IO_QD_INIT) | BIT(IO_SEEK) | \
	 BIT(IO_FILE_OFFSET) | BIT(IO_VOLUME_TIME))
#define MAX_IN_OVERVIEW 5
#define MAX_OF_ONE_SORT_IN_OVERVIEW 2

const char *const topic_names[TOPIC_COUNT] = { "stalls", "flushes", "pattern", "writes", "idle" };

/* The last goes with every topic. */
static const struct examiner *const examiners[TOPIC_COUNT + 1] = {
	&stalls_examiner, &flushes_examiner, &pattern_examiner,
	&writes_examiner, &idle_examiner,    &kernel_threads_examiner,
};

static bool is_lossy(const struct source *source)
{
	vector_for_each(figure, &source->facts->figures) {
		if (figure_verdict(figure) == VERDICT_DIFFERS)
			return true;
	}
	return trace_info_number(source->trace, INFO_LOST_IOS) > 0;
}

static struct error *examine(struct inquiry *inquiry)
{
	const struct filter *filter = &inquiry->filters.list.items[0];
	int64_t end_ns = MAX(filter->source->facts->end_ns, 0);
	inquiry->span_ns = MAX(MIN(filter->to_ns, end_ns) - MAX(filter->from_ns, 0), 0);
	inquiry->is_lossy = is_lossy(filter->source);
	struct listener listeners[MAX_LISTENERS];
	size_t count = 0;
	for (enum topic topic = 0; topic <= TOPIC_COUNT; topic++) {
		if (inquiry->topic != EVERY_TOPIC && topic != inquiry->topic &&
		    topic != TOPIC_COUNT)
			continue;
		struct inquiry **state = calloc(1, examiners[topic]->state_size);
		if (!state)
			return error_no_memory();
		*state = inquiry;
		inquiry->states[topic] = state;
		if (examiners[topic]->begin)
			TRY(examiners[topic]->begin(state));
		listeners[count++] = (struct listener){ examiners[topic]->take, state };
	}
	TRY(replay_run(&(struct replay){ filter, &inquiry->roles, filter->first_id, filter->last_id,
					 listeners, count, TOPIC_FIELDS }));
	for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
		if (inquiry->states[topic])
			TRY(examiners[topic]->conclude(inquiry->states[topic]));
	}
	return TAKE(inquiry->error);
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
	const struct inquiry *inquiry = explanation->inquiry;
	for (const struct table_maker *maker = examiners[topic]->tables; maker->name; maker++) {
		if (maker->calls && !inquiry->has_calls)
			continue;
		TRY(vector_push(&explanation->tables,
				(struct explanation_table){ maker->name, maker->title, maker,
							    .arrangement = maker->arrangement }));
		struct selection *selection =
			&explanation->tables.items[explanation->tables.count - 1].selection;
		TRY(selection_copy(selection, inquiry->selection));
		if (maker->calls) {
			selection->table = TABLE_FILE_IO;
			TRY(selection_add_condition(selection, maker->calls));
		}
		if (maker->types)
			TRY(select_types(selection, maker->types));
		if (maker->is_of_awaited)
			TRY(selection_add_condition(selection, inquiry->roles.awaited_sql));
	}
	return NULL;
}

struct error *explanation_make(struct dataset *dataset, const struct selection *selection,
			       enum topic topic, struct explanation **result)
{
	AUTO(explanation_free) struct explanation *explanation = calloc(1, sizeof(*explanation));
	if (!explanation)
		return error_no_memory();
	struct inquiry *inquiry = explanation->inquiry = calloc(1, sizeof(*inquiry));
	if (!inquiry)
		return error_no_memory();
	*inquiry = (struct inquiry){ explanation, selection, topic, dataset };
	bool is_of_disks = selection->where || selection->patterns[SELECT_TYPE].list.count;
	inquiry->has_calls =
		dataset->sources.items[0].facts->has_tables[TABLE_FILE_IO] && !is_of_disks;
	if (dataset->sources.items[0].facts->has_tables[TABLE_FILE_IO] && is_of_disks)
		TRY(ADD_REMARK(&explanation->notes,
			       "--type and --where select disk I/O, so file calls are left out"));
	TRY(filters_make(dataset, selection, &inquiry->filters));
	TRY(roles_make(dataset, &inquiry->roles));
	TRY(examine(inquiry));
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

static void inquiry_free(struct inquiry *inquiry)
{
	for (enum topic topic = 0; topic <= TOPIC_COUNT; topic++) {
		if (inquiry->states[topic] && examiners[topic]->release)
			examiners[topic]->release(inquiry->states[topic]);
		free(inquiry->states[topic]);
	}
	filters_free(&inquiry->filters);
	roles_free(&inquiry->roles);
	pool_free(&inquiry->texts);
	error_free(inquiry->error);
	free(inquiry);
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
	if (explanation->inquiry)
		inquiry_free(explanation->inquiry);
	free(explanation);
}

struct error *explanation_emit(const struct explanation *explanation,
			       const struct explanation_table *table, size_t max_rows,
			       const struct row_sink *sink)
{
	struct inquiry *inquiry = explanation->inquiry;
	if (table->maker->calls) {
		struct arrangement arrangement = table->arrangement;
		arrangement.top = max_rows == SIZE_MAX ? 0 : (int64_t)max_rows;
		AUTO(pivot_free) struct pivot *pivot = NULL;
		TRY(pivot_make(inquiry->dataset, &table->selection, &arrangement, false, &pivot));
		return pivot_emit(pivot, LAYOUT_LEAVES, sink);
	}
	enum topic topic;
	TRY(topic_of_table(table->name, &topic));
	TRY(table->maker->emit(inquiry->states[topic], max_rows, sink));
	return TAKE(inquiry->error);
}

struct error *topic_of_table(const char *name, enum topic *topic)
{
	struct suggestion suggestion = { .typed = name };
	for (*topic = 0; *topic <= TOPIC_COUNT; ++*topic) {
		for (const struct table_maker *maker = examiners[*topic]->tables; maker->name;
		     maker++) {
			if (strcmp(name, maker->name) == 0)
				return NULL;
			suggestion_offer(&suggestion, maker->name);
		}
	}
	return suggestion_error(&suggestion, "table", "'ioledger explain --help' lists them");
}
