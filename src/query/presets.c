/* A saved preset is a file in ~/.config/ioledger/presets, with one option to a line. */
#include "query/presets.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/memory_file.h"
#include "base/suggest.h"
#include "base/text.h"
#include "query/command_line.h"

#define UTILIZATION(count) "busy_time:rate,busy_time,service_time," count ",size"
#define NO_HOME "there is no place for presets; set HOME or XDG_CONFIG_HOME"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

const struct arrangement overview_arrangement = {
	.columns = "requests,size,read_size,write_size,io_time:avg", .top = 5, .inner_top = 3
};

const struct arrangement picture_arrangement = {
	"process,path",
	"requests,size,read_size,write_size,io_time:avg,io_time:max,service_time,busy_time"
};

/* clang-format off */
/* Programs get leaves to add up, and so `count`. People get `requests`, which is never 0. */
#define BUILT_IN(count) { \
	{ "utilization-by-disk", "Utilization by disk", \
	  { "disk", UTILIZATION(count), "-busy_time" } }, \
	{ "utilization-by-priority", "Utilization by disk and priority", \
	  { "disk,priority", UTILIZATION(count), "-busy_time" } }, \
	{ "utilization-by-type", "Utilization by type and priority", \
	  { "io_type,priority", UTILIZATION(count), "-busy_time" } }, \
	{ "utilization-by-process", "Utilization by process, path and stack", \
	  { "process,path,stack", UTILIZATION(count), "-busy_time" } }, \
	{ "counts-by-type", "Counts by type and priority", \
	  { "io_type,priority", count "," count ":share," count ":rate,size", "-" count } }, \
	{ "counts-by-process", "Counts by process and type", \
	  { "process,io_type", count "," count ":share," count ":rate,size", "-" count } }, \
	{ "io-time-by-process", "IO time by process and type", \
	  { "process,io_type", count ",io_time,io_time:avg,io_time:p99,io_time:max", "-io_time" } }, \
	{ "throughput-by-process", "Throughput by process and type", \
	  { "process,io_type", "size:rate,size,size:avg," count, "-size" } }, \
	{ "activity-by-process", "Activity by process and type", \
	  { "process,io_type", count ",size,init_time,complete_time,qd_init", "init_time" } }, \
	{ "service-time-by-process", "Service time by process, path and stack", \
	  { "process,path,stack", "service_time,service_time:share,service_time:avg," count ",size", \
	    "-service_time" } }, \
	{ "size-by-process", "Size by process, path and stack", \
	  { "process,path,stack", "size,size:share,size:avg," count, "-size" } }, \
	{ "disk-offset", "Disk offset: each I/O's place, in order of completion", \
	  { "disk", "complete_time,io_type,min_offset,size,seek_distance", .single_ios = true } }, \
	{ "containers", "Size by container, process and the container's own path", \
	  { "container_name,process,container_path", count ",size,read_size,write_size,io_time:avg", "-size" } }, \
	{ "pods", "Size by namespace, pod and container", \
	  { "pod_namespace,pod,container_name", count ",size,read_size,write_size,io_time:avg", "-size" } }, \
	{ "waits", "Waits by process, reason and culprit", \
	  { "process,reason,culprit" }, TABLE_IO_WAIT }, \
	{ "waits-by-culprit", "Who held up whom: waits by culprit, its file and the process", \
	  { "culprit,culprit_path,process", "culprit_time,culprit_size,count,wait_time,wait_time:max", \
	    "-culprit_time" }, TABLE_IO_WAIT }, \
}
/* clang-format on */

static const struct preset for_programs[] = BUILT_IN("count");
static const struct preset built_in[] = BUILT_IN("requests");

static const struct preset *find_built_in(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(built_in); i++) {
		if (strcmp(name, built_in[i].name) == 0)
			return &built_in[i];
	}
	return NULL;
}

/* Those from "containers" on came after the first release, so a user may have saved one of the same
 * name. */
static bool is_reserved(const char *name)
{
	const struct preset *preset = find_built_in(name);
	return preset && preset < find_built_in("containers");
}

static bool is_preset_name(const char *name)
{
	return *name && *name != '-' && strlen(name) < 64 && !name[strspn(name, NAME_CHARACTERS)];
}

/* *path is NULL if the user has no home. With an empty name, it is the directory. */
static struct error *preset_path(const char *name, char **path)
{
	const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
	if (config && *config == '/')
		*path = text_format("%s/ioledger/presets/%s", config, name);
	else if (home && *home)
		*path = text_format("%s/.config/ioledger/presets/%s", home, name);
	else
		return NULL;
	return *path ? NULL : error_no_memory();
}

struct option_list {
	FILE *file;
	char joint;
};

static void put_option(void *target, const char *name, const char *value)
{
	const struct option_list *list = target;
	if (ftell(list->file))
		putc(list->joint, list->file);
	fprintf(list->file, "--%s%s%s", name, value ? " " : "", value ? value : "");
}

struct error *preset_as_options(const struct preset *preset, char joint, char **text)
{
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	TRY(memory_file_open(&memory));
	struct option_list list = { memory.file, joint };
	each_selecting_option(&(struct selection){ .table = preset->table }, put_option, &list);
	each_arranging_option(&preset->arrangement, put_option, &list);
	return memory_file_take(&memory, text);
}

static struct error *read_line(struct pool *texts, char *line, struct preset *preset)
{
	struct arrangement *arrangement = &preset->arrangement;
	line[strcspn(line, "\r\n")] = '\0';
	char *value = line + strspn(line, " \t");
	const char *option = strsep(&value, " =");
	if (!*option || *option == '#')
		return NULL;
	if (strcmp(option, "--ios") == 0) {
		arrangement->single_ios = true;
		return NULL;
	}
	const char *text = value ? value : "";
	if (strcmp(option, "--table") == 0)
		return table_find(text, &preset->table);
	if (strcmp(option, "--by") == 0)
		return pool_keep(texts, text, &arrangement->by);
	if (strcmp(option, "--columns") == 0)
		return pool_keep(texts, text, &arrangement->columns);
	if (strcmp(option, "--sort") == 0)
		return pool_keep(texts, text, &arrangement->sort);
	if (strcmp(option, "--top") == 0)
		return parse_integer(text, 1, INT32_MAX, &arrangement->top);
	if (strcmp(option, "--depth") == 0)
		return parse_integer(text, 1, INT32_MAX, &arrangement->depth);
	if (strcmp(option, "--interval") == 0)
		return parse_duration(text, &arrangement->interval_ns);
	return error_new("'%s' is not an arranging option; mend the line, or remove the preset",
			 option);
}

static struct error *load_saved(struct presets *presets, const char *directory, const char *name)
{
	AUTO_FREE char *path = text_format("%s%s", directory, name);
	if (!path)
		return error_no_memory();
	AUTO(fclose) FILE *file = fopen(path, "re");
	if (!file)
		return error_system(errno, "cannot read %s", path);
	struct preset preset = { name };
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	for (int number = 1; getline(&line, &capacity, file) >= 0; number++) {
		struct error *error = read_line(&presets->texts, line, &preset);
		if (error)
			return error_wrap(error, "%s, line %d", path, number);
	}
	if (ferror(file))
		return error_system(errno, "cannot read %s", path);
	vector_keep_if(other, &presets->list, strcmp(other->name, name) != 0);
	return vector_push(&presets->list, preset);
}

static struct error *load_directory(struct presets *presets, const char *wanted,
				    struct suggestion *suggestion)
{
	AUTO_FREE char *path = NULL;
	TRY(preset_path("", &path));
	if (!path)
		return NULL;
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(path, &entries, NULL, alphasort);
	if (count < 0)
		return errno == ENOENT ? NULL : error_system(errno, "cannot read %s", path);
	struct error *error = NULL;
	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];
		const char *name;
		if (error || !is_preset_name(entry->d_name) || is_reserved(entry->d_name) ||
		    (error = pool_keep(&presets->texts, entry->d_name, &name)))
			continue;
		if (!wanted || strcmp(name, wanted) == 0)
			error = load_saved(presets, path, name);
		else
			suggestion_offer(suggestion, name);
	}
	return error;
}

struct error *presets_load(struct presets *presets, const char *name)
{
	if (name && is_reserved(name))
		return vector_push(&presets->list, *find_built_in(name));
	struct suggestion suggestion = { .typed = name };
	for (size_t i = 0; i < ARRAY_SIZE(built_in); i++) {
		if (name && strcmp(name, built_in[i].name) != 0)
			suggestion_offer(&suggestion, built_in[i].name);
		else
			TRY(vector_push(&presets->list, built_in[i]));
	}
	TRY(load_directory(presets, name, &suggestion));
	if (!presets->list.count)
		return suggestion_error(&suggestion, "preset", "'ioledger presets' lists them");
	return NULL;
}

struct error *preset_apply(struct presets *presets, const char *name, bool for_people,
			   struct arrangement *arrangement)
{
	TRY(presets_load(presets, name));
	const struct preset *preset = presets->list.items;
	if (preset->description && !for_people)
		preset = &for_programs[find_built_in(name) - built_in];
	arrangement_inherit(arrangement, &preset->arrangement);
	return NULL;
}

void presets_free(struct presets *presets)
{
	vector_free(&presets->list);
	pool_free(&presets->texts);
}

static struct error *check_own_name(const char *name)
{
	if (is_reserved(name))
		return error_usage("the preset '%s' is built in and cannot be changed", name);
	if (!is_preset_name(name))
		return error_usage(
			"'%s' cannot name a preset; use up to 63 letters, digits, - and _", name);
	return NULL;
}

static struct error *make_directories(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		if (mkdir(path, 0700) != 0 && errno != EEXIST)
			return error_system(errno, "cannot create %s", path);
	}
	return NULL;
}

struct error *preset_is_saved(const char *name, bool *is_saved)
{
	AUTO_FREE char *path = NULL;
	TRY(check_own_name(name));
	TRY(preset_path(name, &path));
	*is_saved = path && access(path, F_OK) == 0;
	return NULL;
}

struct error *preset_save(const struct preset *preset)
{
	AUTO_FREE char *path = NULL;
	TRY(check_own_name(preset->name));
	TRY(preset_path(preset->name, &path));
	if (!path)
		return error_new(NO_HOME);
	AUTO_FREE char *options = NULL;
	TRY(preset_as_options(preset, '\n', &options));
	AUTO_FREE char *draft = text_format("%s.XXXXXX", path);
	if (!draft)
		return error_no_memory();
	if (!*options)
		return error_usage("there is nothing to save; give --by, --columns or the like");
	AUTO_PLAN struct plan plan = { 0 };
	TRY(plan_make(&preset->arrangement, &(struct plan_options){ .table = preset->table },
		      &plan));
	TRY(make_directories(draft));
	AUTO_CLOSE int fd = mkstemp(draft);
	if (fd < 0)
		return error_system(errno, "cannot create %s", path);
	if (dprintf(fd, "%s\n", options) >= 0 && rename(draft, path) == 0)
		return NULL;
	struct error *error = error_system(errno, "cannot write %s", path);
	unlink(draft);
	return error;
}

struct error *preset_remove(const char *name)
{
	AUTO_FREE char *path = NULL;
	TRY(check_own_name(name));
	TRY(preset_path(name, &path));
	if (!path)
		return error_new(NO_HOME);
	if (unlink(path) == 0)
		return NULL;
	if (errno == ENOENT)
		return error_usage("no preset '%s' is saved; 'ioledger presets' lists them", name);
	return error_system(errno, "cannot remove %s", path);
}
