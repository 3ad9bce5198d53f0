#include "capture/container_paths.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "capture/mounts.h"

#define MAX_RECENT_BYTES (2 * MIB)
/* The allocator's headers, and a place in the map. */
#define OVERHEAD_BYTES 160

struct view_key {
	uint64_t view, device;
};

/* A directory of a file system, and where it is seen. */
struct binding {
	char *top, *point;
};

typedef VECTOR(struct binding) binding_list;

void container_paths_init(struct container_paths *paths)
{
	paths->recent = paths->older = MAP_OF(struct view_key, binding_list);
}

static void free_views(struct map *views)
{
	for (size_t i = 0; i < views->count; i++) {
		binding_list *bindings = map_value_at(views, i);
		vector_for_each(binding, bindings) {
			free(binding->top);
			free(binding->point);
		}
		vector_free(bindings);
	}
	map_free(views);
}

void container_paths_free(struct container_paths *paths)
{
	free_views(&paths->recent);
	free_views(&paths->older);
}

static struct error *remember(struct container_paths *paths, const struct viewed_file *file,
			      size_t top_length, const char *point)
{
	if (paths->recent_bytes > MAX_RECENT_BYTES) {
		free_views(&paths->older);
		paths->older = TAKE_VALUE(paths->recent, MAP_OF(struct view_key, binding_list));
		paths->recent_bytes = 0;
	}
	binding_list *bindings =
		map_put(&paths->recent, &(struct view_key){ file->view, file->device }, NULL);
	AUTO_FREE char *top = strndup(file->path, top_length);
	AUTO_FREE char *kept_point = strdup(point);
	if (!bindings || !top || !kept_point)
		return error_no_memory();
	vector_for_each(binding, bindings) {
		if (strcmp(binding->top, top) == 0) {
			free(binding->point);
			binding->point = TAKE(kept_point);
			return NULL;
		}
	}
	TRY(vector_reserve(bindings, bindings->count + 1));
	bindings->items[bindings->count++] = (struct binding){ TAKE(top), TAKE(kept_point) };
	paths->recent_bytes += top_length + strlen(point) + OVERHEAD_BYTES;
	return NULL;
}

static struct error *join(const char *point, const char *rest, char **result)
{
	*result = text_format("%s%s", point, *point || *rest ? rest : "/");
	return *result ? NULL : error_no_memory();
}

struct error *container_path_learn(struct container_paths *paths, const struct viewed_file *file,
				   const char *point, int levels, char **result)
{
	const char *rest = file->path + strlen(file->path);
	for (; rest && levels > 0; levels--)
		rest = memrchr(file->path, '/', rest - file->path);
	*result = NULL;
	if (!rest)
		return NULL;
	TRY(remember(paths, file, rest - file->path, point));
	return join(point, rest, result);
}

struct error *container_path_recall(const struct container_paths *paths,
				    const struct viewed_file *file, char **result)
{
	const struct map *generations[] = { &paths->recent, &paths->older };
	const struct binding *nearest = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(generations); i++) {
		const binding_list *bindings =
			map_get(generations[i], &(struct view_key){ file->view, file->device });
		if (!bindings)
			continue;
		vector_for_each(binding, bindings) {
			if (lies_under(file->path, binding->top) &&
			    (!nearest || strlen(binding->top) > strlen(nearest->top)))
				nearest = binding;
		}
	}
	*result = NULL;
	return nearest ? join(nearest->point, file->path + strlen(nearest->top), result) : NULL;
}
