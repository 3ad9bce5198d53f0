#include "api/traces.h"

#include <errno.h>

#include "query/describe.h"

DEFINE_CLEANUP(struct ioledger_traces *, ioledger_close)

/* Each thread of a query opens the file again, and by then the caller may be in another directory.
 */
static struct error *keep_absolute(struct pool *texts, const char *path, const char **kept)
{
	if (!path)
		return error_usage("path is NULL");
	if (*path == '/' || !*path)
		return pool_keep(texts, path, kept);
	AUTO_FREE char *directory = getcwd(NULL, 0);
	if (!directory)
		return error_system(errno, "cannot open %s", path);
	AUTO_FREE char *whole = text_format("%s/%s", directory[1] ? directory : "", path);
	return whole ? pool_keep(texts, whole, kept) : error_no_memory();
}

static struct error *open_dataset(const char *const *paths, size_t count, struct dataset **dataset)
{
	AUTO_POOL struct pool texts = { 0 };
	AUTO_FREE const char **absolute = calloc(count, sizeof(*absolute));
	if (!absolute)
		return error_no_memory();
	for (size_t i = 0; i < count; i++)
		TRY(keep_absolute(&texts, paths[i], &absolute[i]));
	return dataset_open(absolute, count, false, dataset);
}

static struct error *ignore_fields(void *target, const struct field *fields, size_t count)
{
	(void)target;
	(void)fields;
	(void)count;
	return NULL;
}

static struct error *keep_fact(void *target, const struct row *row)
{
	struct facts *facts = target;
	struct fact fact = { .value = row->cells[1] };
	TRY(pool_keep(&facts->texts, row->cells[0].text, &fact.key));
	if (fact.value.type == CELL_TEXT)
		TRY(pool_keep(&facts->texts, fact.value.text, &fact.value.text));
	return fact.key ? vector_push(&facts->list, fact) : NULL;
}

/* mark.9 comes before mark.10. */
static int compare_facts(const void *left, const void *right)
{
	return strverscmp(((const struct fact *)left)->key, ((const struct fact *)right)->key);
}

static struct error *load_facts(struct ioledger_traces *traces, const struct trace *trace)
{
	TRY(vector_push(&traces->facts, (struct facts){ 0 }));
	struct facts *facts = &traces->facts.items[traces->facts.count - 1];
	TRY(describe_trace(trace, false, &(struct row_sink){ facts, ignore_fields, keep_fact }));
	vector_sort(&facts->list, compare_facts);
	return health_warnings(trace, &traces->warnings);
}

struct ioledger_error *ioledger_open(const char *const *paths, size_t count,
				     struct ioledger_traces **traces)
{
	REQUIRE(traces);
	*traces = NULL;
	if (!count)
		return public_error(error_usage("name at least one trace"));
	REQUIRE(paths);
	AUTO(ioledger_close) struct ioledger_traces *made = calloc(1, sizeof(*made));
	if (!made)
		return public_error(error_no_memory());
	traces_retain(made);
	API_TRY(open_dataset(paths, count, &made->dataset));
	vector_for_each(source, &made->dataset->sources)
		API_TRY(load_facts(made, source->trace));
	*traces = TAKE(made);
	return NULL;
}

struct ioledger_traces *traces_retain(struct ioledger_traces *traces)
{
	atomic_fetch_add(&traces->holders, 1);
	return traces;
}

void ioledger_close(struct ioledger_traces *traces)
{
	if (!traces || atomic_fetch_sub(&traces->holders, 1) > 1)
		return;
	vector_for_each(facts, &traces->facts) {
		vector_free(&facts->list);
		pool_free(&facts->texts);
	}
	vector_free(&traces->facts);
	remarks_free(&traces->warnings);
	dataset_close(traces->dataset);
	free(traces);
}

struct error *traces_claim(struct ioledger_traces *traces, struct ioledger_traces **claim)
{
	if (!traces)
		return error_usage("traces is NULL");
	if (atomic_exchange(&traces->is_busy, true))
		return error_usage("these traces are busy with another query; let that end first, "
				   "or open them a second time");
	*claim = traces_retain(traces);
	return NULL;
}

void traces_end_claim(struct ioledger_traces *traces)
{
	atomic_store(&traces->is_busy, false);
	ioledger_close(traces);
}

const char *ioledger_warning(const struct ioledger_traces *traces, size_t index)
{
	return remark_at(&traces->warnings, index);
}

struct ioledger_value ioledger_fact(const struct ioledger_traces *traces, size_t trace,
				    const char *key)
{
	if (trace >= traces->facts.count || !key)
		return NO_VALUE;
	const struct facts *facts = &traces->facts.items[trace];
	const struct fact *fact = bsearch(&(struct fact){ key }, facts->list.items,
					  facts->list.count, sizeof(*fact), compare_facts);
	return fact ? public_value(fact->value) : NO_VALUE;
}

const char *ioledger_fact_key(const struct ioledger_traces *traces, size_t trace, size_t index)
{
	if (trace >= traces->facts.count || index >= traces->facts.items[trace].list.count)
		return NULL;
	return traces->facts.items[trace].list.items[index].key;
}
