#include "import/job.h"

#include <stdarg.h>

#include "base/hash.h"
#include "base/text.h"
#include "store/info_keys.h"

#define RECORDS_PER_REPORT 16384

struct error *job_add_note(struct job *job, bool warns, const char *topic, const char *format, ...)
{
	uint64_t hash = hash_bytes(topic, strlen(topic));
	bool added;
	if (!map_put(&job->noted, &hash, &added))
		return error_no_memory();
	if (!added)
		return NULL;
	AUTO_FREE char *key = text_format(INFO_NOTE_PREFIX "%s", topic);
	char *formatted;
	va_list arguments;
	va_start(arguments, format);
	int length = key ? vasprintf(&formatted, format, arguments) : -1;
	va_end(arguments);
	if (length < 0)
		return error_no_memory();
	AUTO_FREE char *text = formatted;
	TRY(store_put_info_text(job->store, key, text));
	return warns ? vector_push(&job->result->warnings, TAKE(text)) : NULL;
}

static struct error *report(const struct job *job, struct import_progress progress)
{
	const struct import_options *options = job->options;
	return options->progress ? options->progress(options->context, &progress) : NULL;
}

struct error *job_report_reading(struct job *job, const struct input *input)
{
	/* A pipe has no position, but zlib knows how much it has given out. */
	int64_t done = known(input->file_bytes) ? gzoffset(input->file) : gztell(input->file);
	return report(job, (struct import_progress){ "reading", job->bytes_read + done,
						     job->bytes_in_all });
}

struct error *job_take(struct job *job, const char *stage, struct spool *spool, void *record)
{
	if (spool->taken % RECORDS_PER_REPORT == 0)
		TRY(report(job, (struct import_progress){ stage, spool->taken, spool->added }));
	return spool_take(spool, record);
}
