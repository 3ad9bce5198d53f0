#include "capture/name_decoder.h"

#include <unistd.h>

#include "base/cleanup.h"
#include "base/text.h"

/* A few are being sent at any time. The rest lost their record to a full ring. */
#define MAX_WAITING_TEXTS 4096
#define CONTAINER_ID_DIGITS 64

struct text_key {
	uint32_t field, id;
};

typedef VECTOR(char) text_buffer;

void name_decoder_init(struct name_decoder *names, enum command_lines command_lines)
{
	*names = (struct name_decoder){ .texts = MAP_OF(struct text_key, text_buffer),
					.command_lines = command_lines };
}

static void drop_texts(struct name_decoder *names)
{
	for (size_t i = 0; i < names->texts.count; i++)
		vector_free(map_value_at(&names->texts, i));
	map_clear(&names->texts);
}

void name_decoder_free(struct name_decoder *names)
{
	drop_texts(names);
	map_free(&names->texts);
	mounts_free(&names->mounts);
}

struct error *name_decoder_take_text(struct name_decoder *names, const struct text_record *record)
{
	struct text_key key = { record->field, record->id };
	/* The oldest, by id, so that none that is still being sent loses its start. */
	if (names->texts.count >= MAX_WAITING_TEXTS) {
		for (size_t i = names->texts.count; i--;) {
			struct text_key old =
				*(const struct text_key *)map_key_at(&names->texts, i);
			if (old.field == key.field &&
			    (int32_t)(key.id - old.id) > MAX_WAITING_TEXTS / 8) {
				vector_free(map_value_at(&names->texts, i));
				map_remove(&names->texts, &old);
			}
		}
	}
	text_buffer *text = map_put(&names->texts, &key, NULL);
	if (!text)
		return error_no_memory();
	TRY(vector_reserve(text, text->count + record->length + 2));
	if (record->field == TEXT_COMMAND_LINE) {
		memcpy(text->items + text->count, record->text, record->length);
	} else {
		memmove(text->items + record->length + 1, text->items, text->count++);
		text->items[0] = '/';
		memcpy(text->items + 1, record->text, record->length);
	}
	text->count += record->length;
	text->items[text->count] = '\0';
	return NULL;
}

/* The caller frees it. Its items are NULL if no piece came. */
static text_buffer take_text(struct name_decoder *names, enum text_field field, uint32_t id)
{
	struct text_key key = { field, id };
	const text_buffer *found = map_get(&names->texts, &key);
	text_buffer text = found ? *found : (text_buffer){ 0 };
	map_remove(&names->texts, &key);
	return text;
}

struct short_text container_of_cgroup(const char *cgroup)
{
	struct short_text id = { "" };
	for (const char *at = cgroup; at && *at;) {
		size_t digits = strspn(at, "0123456789abcdef");
		if (digits == CONTAINER_ID_DIGITS)
			snprintf(id.text, sizeof(id.text), "%.12s", at);
		at += digits ? digits : 1;
	}
	return id;
}

static struct error *keep_command_line(const struct name_decoder *names,
				       const struct task_record *record, const text_buffer *text,
				       struct batch *batch, const char **kept)
{
	struct arguments arguments = { text->items, text->count, record->command_line_cut,
				       record->process_name };
	AUTO_FREE char *filtered = filter_arguments(names->command_lines, &arguments);
	return filtered ? batch_copy_text(batch, filtered, kept) : error_no_memory();
}

/* A whole path begins with the root's empty name. */
static const char *whole_cgroup(const char *pieces)
{
	if (!pieces || (pieces[1] && pieces[1] != '/'))
		return NULL;
	return pieces[1] ? pieces + 1 : pieces;
}

struct error *name_decoder_take_task(struct name_decoder *names, const struct task_record *record,
				     struct batch *batch)
{
	AUTO_VECTOR text_buffer cgroup = take_text(names, TEXT_CGROUP, record->thread);
	AUTO_VECTOR text_buffer command_line = take_text(names, TEXT_COMMAND_LINE, record->thread);
	struct captured_process process = { { record->process, UNKNOWN }, UNKNOWN };
	TRY(batch_copy_text(batch, whole_cgroup(cgroup.items), &process.name.cgroup));
	TRY(batch_copy_text(batch, container_of_cgroup(process.name.cgroup).text,
			    &process.name.container));
	if (!record->cgroup_only) {
		struct thread_name thread = { record->thread, record->tid };
		TRY(batch_copy_text(batch, record->thread_name, &thread.name));
		TRY(vector_push(&batch->threads, thread));
		TRY(vector_push(&batch->cached, (struct cached_name){ NAME_THREAD, record->thread,
								      record->thread_hash }));
		process.name.pid = record->pid;
		process.uid = record->uid;
		TRY(batch_copy_text(batch, record->process_name, &process.name.name));
		TRY(keep_command_line(names, record, &command_line, batch,
				      &process.name.command_line));
		if (record->parent_pid)
			TRY(batch_own_text(
				batch,
				text_format("%s (%u)", record->parent_name, record->parent_pid),
				&process.name.parent));
		if (record->pid == (uint32_t)getpid())
			names->own_process = record->process;
	}
	TRY(vector_push(&batch->cached, (struct cached_name){ NAME_PROCESS, record->process,
							      record->process_hash }));
	return vector_push(&batch->processes, process);
}

struct error *name_decoder_take_file(struct name_decoder *names, const struct file_record *record,
				     struct batch *batch)
{
	AUTO_VECTOR text_buffer pieces = take_text(names, TEXT_PATH, record->id);
	const char *path = pieces.items ? pieces.items : "";
	struct file_name file = { record->id, record->identity };
	int64_t time_ns = mounts_time_of(&names->mounts, record->mount_generation, record->time_ns);
	const struct mount *mount =
		record->has_path ? mounts_find(&names->mounts, record->device, path, time_ns) :
				   NULL;
	if (mount) {
		const char *rest = path + strlen(mount->root);
		bool at_top = *rest && strcmp(mount->point, "/") == 0;
		TRY(batch_own_text(batch, text_format("%s%s", at_top ? "" : mount->point, rest),
				   &file.path));
		TRY(batch_copy_text(batch, mount->point, &file.mount));
	}
	TRY(vector_push(&batch->cached,
			(struct cached_name){ NAME_FILE, record->id, record->hash }));
	return vector_push(&batch->files, file);
}
