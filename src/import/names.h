/* Gives each distinct name an id, and stores it in the trace when it is first met. 0 is unknown. */
#pragma once

#include "base/map.h"
#include "base/pool.h"
#include "import/scan.h"
#include "store/writer.h"

struct names {
	struct store_writer *store;
	struct pool texts;
	struct map devices, processes, threads, files, stacks;
};

/* Its texts are ids from names_text(). */
struct process_key {
	int64_t pid;
#define PROCESS_TEXT(name) uint32_t name;
#include "schema/labels.def"
	uint32_t container_pid; /* 0 for none */
};

struct names names_new(struct store_writer *store);
void names_free(struct names *names);

/* Empty text is unknown. */
MUST_CHECK struct error *names_text(struct names *names, struct span text, uint32_t *id);
const char *names_text_of(const struct names *names, uint32_t id);
MUST_CHECK struct error *names_device(struct names *names, struct span name, bool is_disk,
				      uint32_t *id);
/* Named as in "8:16". */
MUST_CHECK struct error *names_numbered_device(struct names *names, uint32_t major, uint32_t minor,
					       bool is_disk, uint32_t *id);
MUST_CHECK struct error *names_process(struct names *names, const struct process_key *key,
				       uint32_t *id);
/* A process known by a label such as "fio (1234)", or by a name alone. */
MUST_CHECK struct error *names_labelled_process(struct names *names, struct span label,
						struct process_key *key);
MUST_CHECK struct error *names_thread(struct names *names, int64_t tid, uint32_t name,
				      uint32_t *id);
/* `deleted` is 0, 1 or UNKNOWN. */
MUST_CHECK struct error *names_file(struct names *names, struct span path, struct span mount,
				    struct span container_path, int64_t deleted, uint32_t *id);
MUST_CHECK struct error *names_stack(struct names *names, struct span text, uint32_t *id);
/* The origin of I/O of which only the process, or the task, is known: it is the submitter too. */
MUST_CHECK struct error *names_submitter(struct names *names, const struct process_key *key,
					 struct origin *origin);
MUST_CHECK struct error *names_task(struct names *names, int64_t pid, int64_t tid, uint32_t name,
				    struct origin *origin);
