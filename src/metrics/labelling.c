#include "metrics/labelling.h"

#include "base/text.h"

/* The kernel numbers its workers anew all the time, and each number would take a series. */
static const char *lasting_name(const char *name)
{
	return name && text_starts_with(name, "kworker/") ? "kworker" : name;
}

static const char *longest_prefix(const struct metrics_options *options, const char *path)
{
	const char *best = NULL;
	vector_for_each(prefix, &options->path_prefixes) {
		size_t length = strlen(*prefix);
		if (text_starts_with(path, *prefix) &&
		    (length == 1 || !path[length] || path[length] == '/') &&
		    (!best || length > strlen(best)))
			best = *prefix;
	}
	return best ? best : OTHER;
}

static struct error *add_process(const struct process_name *process, struct label_text *labels)
{
	TRY(label_text_add(labels, "process", process ? lasting_name(process->name) : NULL));
	return label_text_add(labels, "cgroup", process ? process->cgroup : NULL);
}

struct error *make_labels(const struct metrics_options *options, const struct book *book,
			  enum family family, const struct series_key *key, enum series_rank rank,
			  struct label_text *labels)
{
	static const struct process_name other_process = { .name = OTHER, .cgroup = OTHER };
	const struct device_name *disk = book_device(book, key->disk);
	bool all_other = rank == SERIES_ALL_OTHER;
	*labels = (struct label_text){ "" };
	TRY(label_text_add(labels, "disk", all_other ? OTHER : disk ? disk->name : NULL));
	TRY(label_text_add(labels, "type", all_other ? OTHER : io_type_names[key->io_type]));
	if (family == FAMILY_DISK)
		return NULL;
	if (family == FAMILY_PROCESS)
		return add_process(rank == SERIES_NAMED ? book_process(book, key->name) :
							  &other_process,
				   labels);
	const struct file_name *file = book_file(book, key->name);
	return label_text_add(labels, "path",
			      rank != SERIES_NAMED ? OTHER :
			      file && file->path   ? longest_prefix(options, file->path) :
						     NULL);
}
