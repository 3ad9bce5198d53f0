/* Turns the name ring's records into processes, threads and files. */
#pragma once

#include "base/map.h"
#include "capture/argument_filter.h"
#include "capture/batch.h"
#include "capture/mounts.h"
#include "records.h"

struct namer {
	struct map texts; /* pieces that wait for their record */
	struct mounts mounts;
	enum command_lines command_lines;
	uint32_t own_process; /* the recorder's latest id */
};

void namer_init(struct namer *namer, enum command_lines command_lines);
void namer_free(struct namer *namer);

MUST_CHECK struct error *namer_take_text(struct namer *namer, const struct text_record *record);
MUST_CHECK struct error *namer_take_task(struct namer *namer, const struct task_record *record,
					 struct batch *batch);
MUST_CHECK struct error *namer_take_file(struct namer *namer, const struct file_record *record,
					 struct batch *batch);

/* The first 12 digits of the container id in a cgroup's path, as runtimes show it; "" if none. */
struct short_text container_of_cgroup(const char *cgroup);
