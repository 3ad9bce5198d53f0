#include "import/job.h"

#include <stdarg.h>

#include "base/hash.h"
#include "base/text.h"
#include "store/info_keys.h"

#define RECORDS_PER_REPORT 16384

static struct error *put_note(struct job *job, const char *topic, bool warns, const char *format,
			      va_list arguments)
{
	uint64_t hash = hash_bytes(topic, strlen(topic));
	bool added;
	if (!map_put(&job->noted, &hash, &added))
		return error_no_memory();
	if (!added)
		return NULL;
	AUTO_FREE char *key = text_format(INFO_NOTE_PREFIX "%s", topic);
	char *formatted;
	if (!key || vasprintf(&formatted, format, arguments) < 0)
		return error_no_memory();
	AUTO_FREE char *text = formatted;
	TRY(store_put_info_text(job->store, key, text));
	return warns ? vector_push(&job->result->warnings, TAKE(text)) : NULL;
}

struct error *job_note(struct job *job, const char *topic, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	struct error *error = put_note(job, topic, false, format, arguments);
	va_end(arguments);
	return error;
}

struct error *job_warn(struct job *job, const char *topic, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	struct error *error = put_note(job, topic, true, format, arguments);
	va_end(arguments);
	return error;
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
