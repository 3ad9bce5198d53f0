#include "store/contexts.h"

#include <string.h>

/* Past this many, a cache starts afresh. That costs only some repeated rows. */
#define MAX_CACHED 32768

#define ADD(column) \
#column " = coalesce(" #column " + excluded." #column ", " #column ", excluded." #column ")"

static const char add_total_sql[] =
	"INSERT INTO total VALUES (?,?,?,?,?,?,?,?,?) ON CONFLICT (context) DO UPDATE SET "
	"count = count + excluded.count, merged = merged + excluded.merged, "
	"timed = timed + excluded.timed, io_time_max_ns = coalesce(max(io_time_max_ns, "
	"excluded.io_time_max_ns), io_time_max_ns, excluded.io_time_max_ns), " ADD(
		size_bytes) "," ADD(io_time_ns) "," ADD(service_ns) "," ADD(busy_ns);

struct error *contexts_open(struct contexts *contexts, sqlite3 *db)
{
	*contexts = (struct contexts){
		.trait_ids = MAP_OF(struct context_key, uint32_t),
		.context_ids = MAP_OF(struct context_key, uint32_t),
		.totals = MAP_OF(uint32_t, struct total),
	};
	TRY(database_prepare(db, "INSERT INTO trait VALUES (?,?,?,?,?,?,?,?,?,?,?,?)",
			     &contexts->insert_trait));
	TRY(database_prepare(db, "INSERT INTO context VALUES (?,?,?,?,?,?,?)",
			     &contexts->insert_context));
	return database_prepare(db, add_total_sql, &contexts->add_total);
}

void contexts_close(struct contexts *contexts)
{
	sqlite3_finalize(TAKE(contexts->insert_trait));
	sqlite3_finalize(TAKE(contexts->insert_context));
	sqlite3_finalize(TAKE(contexts->add_total));
	map_free(&contexts->trait_ids);
	map_free(&contexts->context_ids);
	map_free(&contexts->totals);
}

/* *id is 0 if the key is new. */
static struct error *cached_id(struct map *cache, const struct context_key *key, uint32_t **id)
{
	if (cache->count == MAX_CACHED && !map_get(cache, key))
		map_clear(cache);
	*id = map_put(cache, key, NULL);
	return *id ? NULL : error_no_memory();
}

static const char *unless_empty(const char *text)
{
	return *text ? text : NULL;
}

static struct error *find_trait(struct contexts *contexts, struct context_key key, uint32_t *result)
{
	struct origin *origin = &key.origin;
	origin->process = origin->thread = origin->submitter = origin->file = origin->stack = 0;
	uint32_t *id;
	TRY(cached_id(&contexts->trait_ids, &key, &id));
	if (!*id) {
		*id = ++contexts->last_trait_id;
		struct short_text priority = format_priority(key.priority);
		struct flag_words flags = format_io_flags(key.flags);
		struct short_text error = format_io_error(key.error);
		TRY(STATEMENT_RUN(
			contexts->insert_trait, SQL_ID(*id), SQL_ID(key.disk),
			SQL_ID(origin->volume),
			SQL_TEXT(key.call_type ? call_type_names[key.call_type] :
						 io_type_names[key.io_type]),
			SQL_TEXT(unless_empty(priority.text)), SQL_TEXT(unless_empty(flags.text)),
			SQL_TEXT(unless_empty(error.text)), SQL_TEXT(io_state_names[key.state]),
			SQL_NUMBER(key.completed), SQL_TEXT(attribution_names[origin->attribution]),
			SQL_TEXT(io_kind_names[origin->kind]),
			SQL_TEXT(io_mode_names[origin->io_mode])));
	}
	*result = *id;
	return NULL;
}

static inline struct error *find_context(struct contexts *contexts, struct context_key key,
					 uint32_t *result)
{
	const struct origin *origin = &key.origin;
	if (!contexts->recent_id || memcmp(&key, &contexts->recent_key, sizeof(key)) != 0) {
		uint32_t *id, trait_id;
		TRY(cached_id(&contexts->context_ids, &key, &id));
		if (!*id) {
			TRY(find_trait(contexts, key, &trait_id));
			*id = ++contexts->last_context_id;
			TRY(STATEMENT_RUN(contexts->insert_context, SQL_ID(*id), SQL_ID(trait_id),
					  SQL_ID(origin->process), SQL_ID(origin->thread),
					  SQL_ID(origin->submitter), SQL_ID(origin->file),
					  SQL_ID(origin->stack)));
		}
		contexts->recent_key = key;
		contexts->recent_id = *id;
	}
	*result = contexts->recent_id;
	return NULL;
}

struct error *contexts_find(struct contexts *contexts, const struct request *request,
			    const struct origin *origin, uint32_t *id)
{
	return find_context(contexts,
			    (struct context_key){ *origin, request->disk, request->flags,
						  request->priority, request->error,
						  request->io_type, request->state,
						  known(request->complete_ns) },
			    id);
}

struct error *contexts_find_call(struct contexts *contexts, const struct file_call *call,
				 uint32_t *id)
{
	struct context_key key = {
		{ call->process, call->thread, .file = call->file, .volume = call->volume,
		  .kind = call->kind, .io_mode = call->io_mode },
		call->disk,
		.flags = call->is_synchronous << FLAG_SYNC,
		.priority = PRIORITY_UNKNOWN,
		.error = known(call->result) && call->result < 0 ? -call->result : 0,
		.state = known(call->end_ns) ? STATE_COMPLETE : STATE_UNFINISHED,
		.completed = known(call->end_ns),
		.call_type = call->type,
	};
	return find_context(contexts, key, id);
}

struct error *contexts_total(struct contexts *contexts, uint32_t id, struct total **total)
{
	if (contexts->recent_total_id != id) {
		if (contexts->totals.count == MAX_CACHED)
			TRY(contexts_write_totals(contexts));
		bool added;
		contexts->recent_total = map_put(&contexts->totals, &id, &added);
		if (!contexts->recent_total)
			return error_no_memory();
		if (added)
			*contexts->recent_total = (struct total){ 0,	   0,	    0,
								  UNKNOWN, UNKNOWN, UNKNOWN,
								  UNKNOWN, UNKNOWN };
		contexts->recent_total_id = id;
	}
	*total = contexts->recent_total;
	return NULL;
}

struct error *contexts_write_totals(struct contexts *contexts)
{
	for (size_t i = 0; i < contexts->totals.count; i++) {
		const uint32_t *id = map_key_at(&contexts->totals, i);
		const struct total *total = map_value_at(&contexts->totals, i);
		TRY(STATEMENT_RUN(contexts->add_total, SQL_ID(*id), SQL_NUMBER(total->count),
				  SQL_NUMBER(total->merged), SQL_NUMBER(total->timed),
				  SQL_NUMBER(total->size_bytes), SQL_NUMBER(total->io_time_ns),
				  SQL_NUMBER(total->io_time_max_ns), SQL_NUMBER(total->service_ns),
				  SQL_NUMBER(total->busy_ns)));
	}
	map_clear(&contexts->totals);
	contexts->recent_total_id = 0;
	return NULL;
}
