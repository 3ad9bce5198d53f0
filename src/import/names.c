#include "import/names.h"

/* The key of every table but those of processes and files. */
struct name_key {
	int64_t number;
	uint32_t text, padding;
};

struct file_key {
	int32_t deleted; /* -1 if unknown */
	uint32_t path, mount, container_path;
};

struct names names_new(struct store_writer *store)
{
	struct map table = MAP_OF(struct name_key, uint32_t);
	return (struct names){
		.store = store,
		.processes = MAP_OF(struct process_key, uint32_t),
		.devices = table,
		.threads = table,
		.files = MAP_OF(struct file_key, uint32_t),
		.stacks = table,
	};
}

void names_free(struct names *names)
{
	pool_free(&names->texts);
	map_free(&names->devices);
	map_free(&names->processes);
	map_free(&names->threads);
	map_free(&names->files);
	map_free(&names->stacks);
}

const char *names_text_of(const struct names *names, uint32_t id)
{
	return id ? pool_text(&names->texts, id - 1) : NULL;
}

/* The id is 0 if nothing in the key is known. */
static struct error *find_id(struct map *table, const void *key, bool is_known, uint32_t *id,
			     bool *added)
{
	*id = *added = 0;
	if (!is_known)
		return NULL;
	uint32_t *slot = map_put(table, key, added);
	if (!slot)
		return error_no_memory();
	if (*added)
		*slot = table->count;
	*id = *slot;
	return NULL;
}

struct error *names_text(struct names *names, struct span text, uint32_t *id)
{
	*id = 0;
	if (!text.length)
		return NULL;
	int64_t index;
	TRY(pool_add_bytes(&names->texts, text.start, text.length, &index));
	*id = index + 1;
	return NULL;
}

struct error *names_device(struct names *names, struct span name, bool is_disk, uint32_t *id)
{
	struct name_key key = { is_disk };
	bool added;
	TRY(names_text(names, name, &key.text));
	TRY(find_id(&names->devices, &key, key.text, id, &added));
	if (!added)
		return NULL;
	return store_put_device(
		names->store,
		&(struct device_name){ *id, names_text_of(names, key.text), is_disk, UNKNOWN });
}

struct error *names_numbered_device(struct names *names, uint32_t major, uint32_t minor,
				    bool is_disk, uint32_t *id)
{
	struct short_text name;
	snprintf(name.text, sizeof(name.text), "%u:%u", major, minor);
	return names_device(names, span_of(name.text), is_disk, id);
}

struct error *names_process(struct names *names, const struct process_key *key, uint32_t *id)
{
	bool added;
	/* Keys are compared as bytes, padding too. */
	struct process_key bytes;
	memset(&bytes, 0, sizeof(bytes));
	bool is_known = known(bytes.pid = key->pid);
#define PROCESS_TEXT(name) is_known |= (bytes.name = key->name) != 0;
#include "schema/labels.def"
	is_known |= (bytes.container_pid = key->container_pid) != 0;
	TRY(find_id(&names->processes, &bytes, is_known, id, &added));
	if (!added)
		return NULL;
	struct process_name process = {
		.id = *id,
		.pid = key->pid,
		.container_pid = key->container_pid,
#define PROCESS_TEXT(name) .name = names_text_of(names, key->name),
#include "schema/labels.def"
	};
	return store_put_process(names->store, &process);
}

struct error *names_labelled_process(struct names *names, struct span label,
				     struct process_key *key)
{
	const char *open = span_find_last(label, '(');
	const char *last = label.start + label.length - !!label.length;
	key->pid = UNKNOWN;
	if (open && *last == ')' && (open == label.start || open[-1] == ' ') &&
	    span_number((struct span){ open + 1, last - open - 1 }, UINT32_MAX, &key->pid))
		label.length = open - label.start - (open > label.start);
	return names_text(names, label, &key->name);
}

struct error *names_thread(struct names *names, int64_t tid, uint32_t name, uint32_t *id)
{
	bool added;
	TRY(find_id(&names->threads, &(struct name_key){ tid, name }, known(tid) || name, id,
		    &added));
	if (!added)
		return NULL;
	return store_put_thread(names->store,
				&(struct thread_name){ *id, tid, names_text_of(names, name) });
}

struct error *names_file(struct names *names, struct span path, struct span mount,
			 struct span container_path, int64_t deleted, uint32_t *id)
{
	struct file_key key = { known(deleted) ? (int32_t)deleted : -1 };
	bool added;
	TRY(names_text(names, path, &key.path));
	TRY(names_text(names, mount, &key.mount));
	TRY(names_text(names, container_path, &key.container_path));
	TRY(find_id(&names->files, &key,
		    key.path || key.mount || key.container_path || known(deleted), id, &added));
	if (!added)
		return NULL;
	struct file_name file = { *id, known(deleted) ? *id : 0, names_text_of(names, key.path),
				  names_text_of(names, key.mount),
				  names_text_of(names, key.container_path) };
	TRY(store_put_file(names->store, &file));
	return deleted == 1 ? store_put_deletion(names->store, *id) : NULL;
}

struct error *names_stack(struct names *names, struct span text, uint32_t *id)
{
	struct name_key key = { 0 };
	bool added;
	TRY(names_text(names, text, &key.text));
	TRY(find_id(&names->stacks, &key, key.text, id, &added));
	return added ? store_put_stack(names->store, *id, names_text_of(names, key.text)) : NULL;
}

struct error *names_submitter(struct names *names, const struct process_key *key,
			      struct origin *origin)
{
	TRY(names_process(names, key, &origin->process));
	origin->submitter = origin->process;
	origin->attribution = origin->process ? BY_SUBMITTER : ATTRIBUTION_UNKNOWN;
	return NULL;
}

struct error *names_task(struct names *names, int64_t pid, int64_t tid, uint32_t name,
			 struct origin *origin)
{
	/* Task 0 is an idle CPU, which merely took an interrupt. */
	if (pid == 0 || tid == 0)
		return NULL;
	TRY(names_submitter(names, &(struct process_key){ pid, name }, origin));
	return known(tid) ? names_thread(names, tid, name, &origin->thread) : NULL;
}
