/* Turns the name ring's records into processes, threads and files. */
#pragma once

#include "base/map.h"
#include "capture/argument_filter.h"
#include "capture/mounts.h"
#include "ledger/batch.h"
#include "records.h"

struct name_decoder {
	struct map texts; /* pieces that wait for their record */
	struct mounts mounts;
	enum command_lines command_lines;
	uint32_t own_process; /* the recorder's latest id */
};

void name_decoder_init(struct name_decoder *names, enum command_lines command_lines);
void name_decoder_free(struct name_decoder *names);

MUST_CHECK struct error *name_decoder_take_text(struct name_decoder *names,
						const struct text_record *record);
MUST_CHECK struct error *name_decoder_take_task(struct name_decoder *names,
						const struct task_record *record,
						struct batch *batch);
MUST_CHECK struct error *name_decoder_take_file(struct name_decoder *names,
						const struct file_record *record,
						struct batch *batch);

/* The first 12 digits of the container id in a cgroup's path, as runtimes show it; "" if none. */
struct short_text container_of_cgroup(const char *cgroup);
