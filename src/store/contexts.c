#include "store/contexts.h"

#include <string.h>

/* Past this many, a cache starts afresh. */
#define MAX_CACHED 32768

struct error *contexts_open(struct contexts *contexts, sqlite3 *db)
{
	*contexts = (struct contexts){
		.trait_ids = MAP_OF(struct context_key, uint32_t),
		.context_ids = MAP_OF(struct context_key, uint32_t),
	};
	TRY(database_prepare(db, "INSERT INTO trait VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
			     &contexts->insert_trait));
	return database_prepare(db, "INSERT INTO context VALUES (?,?,?,?,?,?,?,?,?)",
				&contexts->insert_context);
}

void contexts_close(struct contexts *contexts)
{
	sqlite3_finalize(TAKE(contexts->insert_trait));
	sqlite3_finalize(TAKE(contexts->insert_context));
	sqlite3_finalize(TAKE(contexts->find_context));
	map_free(&contexts->trait_ids);
	map_free(&contexts->context_ids);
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
	origin->process = origin->thread = origin->submitter = origin->stack = 0;
	key.culprit = key.culprit_thread = key.culprit_file = 0;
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
			SQL_TEXT(unless_empty(error.text)),
			SQL_TEXT(key.is_wait ? wait_state_names[key.state] :
					       io_state_names[key.state]),
			SQL_NUMBER(key.completed), SQL_TEXT(attribution_names[origin->attribution]),
			SQL_TEXT(io_kind_names[origin->kind]),
			SQL_TEXT(io_mode_names[origin->io_mode]),
			SQL_TEXT(wait_reason_names[key.reason]),
			SQL_TEXT(culprit_work_name(key.culprit_work)),
			SQL_TEXT(relation_names[key.relation]),
			SQL_TEXT(call_interface_names[key.interface])));
	}
	*result = *id;
	return NULL;
}

/* Few traces outgrow the cache, so only those pay for an index of what it has forgotten. */
static struct error *index_contexts(struct contexts *contexts)
{
	sqlite3 *db = sqlite3_db_handle(contexts->insert_context);
	TRY(database_execute(
		db, "CREATE INDEX context_by_names "
		    "ON context (thread, process, submitter, stack, trait, culprit_file)"));
	return database_prepare(
		db,
		"SELECT id FROM context WHERE trait = ?2 AND process IS ?3 "
		"AND thread IS ?4 AND submitter IS ?5 AND stack IS ?6 AND culprit IS ?7 "
		"AND culprit_thread IS ?8 AND culprit_file IS ?9",
		&contexts->find_context);
}

static struct error *store_context(struct contexts *contexts, const struct context_key *key,
				   uint32_t *id)
{
	const struct origin *origin = &key->origin;
	uint32_t trait_id;
	TRY(find_trait(contexts, *key, &trait_id));
	const struct sql_value values[] = {
		SQL_ID(contexts->last_context_id + 1),
		SQL_ID(trait_id),
		SQL_ID(origin->process),
		SQL_ID(origin->thread),
		SQL_ID(origin->submitter),
		SQL_ID(origin->stack),
		SQL_ID(key->culprit),
		SQL_ID(key->culprit_thread),
		SQL_ID(key->culprit_file),
	};
	if (!contexts->find_context && contexts->last_context_id >= MAX_CACHED)
		TRY(index_contexts(contexts));
	if (contexts->find_context) {
		AUTO(sqlite3_reset) sqlite3_stmt *find = contexts->find_context;
		bool found;
		TRY(statement_bind(find, values, ARRAY_SIZE(values)));
		TRY(statement_step(find, &found));
		if (found) {
			*id = sqlite3_column_int64(find, 0);
			return NULL;
		}
	}
	*id = ++contexts->last_context_id;
	return statement_run(contexts->insert_context, values, ARRAY_SIZE(values));
}

static inline struct error *find_context(struct contexts *contexts, struct context_key key,
					 uint32_t *result)
{
	key.origin.file = 0;
	if (!contexts->recent_id || memcmp(&key, &contexts->recent_key, sizeof(key)) != 0) {
		uint32_t *id;
		TRY(cached_id(&contexts->context_ids, &key, &id));
		if (!*id)
			TRY(store_context(contexts, &key, id));
		contexts->recent_key = key;
		contexts->recent_id = *id;
	}
	*result = contexts->recent_id;
	return NULL;
}

static bool is_same_but_for_file(const struct origin *a, const struct origin *b)
{
	const size_t file = offsetof(struct origin, file), rest = file + sizeof(a->file);
	return !memcmp(a, b, file) &&
	       !memcmp((const char *)a + rest, (const char *)b + rest, sizeof(*a) - rest);
}

struct error *contexts_find(struct contexts *contexts, const struct request *request,
			    const struct origin *origin, uint32_t *id)
{
	const struct context_key *recent = &contexts->recent_key;
	/* Comparing in place takes a fraction of the time that building a key does. */
	if (contexts->recent_id && !recent->call_type && !recent->is_wait &&
	    is_same_but_for_file(origin, &recent->origin) && request->disk == recent->disk &&
	    request->flags == recent->flags && request->priority == recent->priority &&
	    request->error == recent->error && request->io_type == recent->io_type &&
	    request->state == recent->state && known(request->complete_ns) == recent->completed) {
		*id = contexts->recent_id;
		return NULL;
	}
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
		{ call->process, call->thread, .volume = call->volume, .kind = call->kind,
		  .io_mode = call->io_mode },
		call->disk,
		.flags = call->is_synchronous << FLAG_SYNC,
		.priority = PRIORITY_UNKNOWN,
		.error = known(call->result) && call->result < 0 ? -call->result : 0,
		.state = known(call->end_ns) ? STATE_COMPLETE : STATE_UNFINISHED,
		.completed = known(call->end_ns),
		.call_type = call->type,
		.interface = call->interface,
	};
	return find_context(contexts, key, id);
}

struct error *contexts_find_wait(struct contexts *contexts, const struct wait_row *row,
				 uint32_t *id)
{
	const struct io_wait *wait = row->wait;
	struct context_key key = {
		{ wait->process, wait->thread, row->culprit.via, .stack = wait->stack,
		  .volume = wait->volume },
		wait->disk,
		.priority = PRIORITY_UNKNOWN,
		.state = wait->state,
		.completed = known(wait->end_ns),
		.culprit = row->culprit.process,
		.culprit_thread = row->culprit.thread,
		.culprit_file = row->culprit.file,
		.is_wait = true,
		.reason = wait->reason,
		.culprit_work = row->culprit.work,
		.relation = row->culprit.relation,
	};
	return find_context(contexts, key, id);
}
