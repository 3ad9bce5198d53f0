#include "cli/export_dataset.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/analysis.h"
#include "cli/destination.h"
#include "cli/messages.h"
#include "export/dataset_layout.h"
#include "export/parquet_tables.h"

struct exporter {
	const char *root, *host;
	int root_fd;
	int64_t file_count;
};

/* Its name claims its rows for good, so they must be on the disk before it has that name. */
static struct error *write_synced(struct dataset *dataset, const struct dataset_file *added,
				  FILE *file)
{
	TRY(added->table == INFO_TABLE ?
		    export_parquet_info(dataset, file) :
		    export_parquet(dataset, &added->rows,
				   &(struct parquet_options){ .is_partition = true }, file));
	return fflush(file) || fsync(fileno(file)) ?
		       error_system(errno, "cannot write %s", added->path) :
		       NULL;
}

static struct error *add_file(const struct exporter *exporter, struct dataset *dataset,
			      const struct dataset_file *added)
{
	AUTO_FREE char *path = text_format("%s/%s", exporter->root, added->path);
	if (!path)
		return error_no_memory();
	for (char *slash = path + strlen(exporter->root); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		TRY(make_output_directory(path));
		*slash = '/';
	}
	return WRITE_FILE(path, file, write_synced(dataset, added, file));
}

static struct error *add_trace(struct exporter *exporter, struct dataset *dataset)
{
	__attribute__((cleanup(dataset_changes_free))) struct dataset_changes changes = { 0 };
	TRY(dataset_changes_find(exporter->root_fd, dataset, exporter->host, &changes));
	vector_for_each(added, &changes.added) {
		struct error *error = add_file(exporter, dataset, added);
		if (!error)
			continue;
		/* Nothing would tell a query that half a trace is missing. */
		for (size_t i = added - changes.added.items; i--;)
			unlinkat(exporter->root_fd, changes.added.items[i].path, 0);
		return error;
	}
	exporter->file_count += (int64_t)changes.added.count;
	vector_for_each(path, &changes.superseded) {
		if (unlinkat(exporter->root_fd, *path, 0) != 0)
			return error_system(errno, "cannot remove the dataset's %s", *path);
	}
	return NULL;
}

/* One at a time, so that their number is no limit. */
static struct error *open_and_add(struct exporter *exporter, char *path)
{
	AUTO(dataset_close) struct dataset *dataset = NULL;
	TRY(open_traces(&path, 1, false, &dataset));
	struct error *error = add_trace(exporter, dataset);
	return error && error->kind != ERROR_DAMAGED ? error_wrap(error, "%s", path) : error;
}

struct error *export_dataset(const struct operands *traces, const char *root, const char *host)
{
	if (!traces->count)
		return error_usage("name the traces to add to %s", root);
	for (int i = 0; i < traces->count; i++) {
		if (access(traces->words[i], F_OK) == 0)
			restrict_outputs_to_readers_of(traces->words[i]);
	}
	TRY(make_output_directory(root));
	AUTO_CLOSE int root_fd = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	/* Two exports that looked at once would both add what is missing. */
	if (root_fd < 0 || flock(root_fd, LOCK_EX) != 0)
		return error_system(errno, "cannot use %s as a dataset", root);
	struct exporter exporter = { root, host, root_fd };
	int added_count = 0, failed_count = 0;
	for (int i = 0; i < traces->count; i++) {
		int64_t earlier_count = exporter.file_count;
		struct error *error = open_and_add(&exporter, traces->words[i]);
		if (error)
			say_error(error);
		failed_count += !!error;
		added_count += !error && exporter.file_count > earlier_count;
		error_free(error);
	}
	say("Traces added to %s: %d, as %s file%s. Already there: %d.", root, added_count,
	    format_count(exporter.file_count).text, exporter.file_count == 1 ? "" : "s",
	    traces->count - added_count - failed_count);
	return failed_count ? error_new("%d of the traces could not be added", failed_count) : NULL;
}
