/*
 * The query layer's labels, in the form that the topics keep arrays by: processes and disks are
 * numbered densely, and words are enums. That is worked out once for each context.
 */
#pragma once

#include "query/dataset.h"

#define NO_PROCESS 0
#define NO_DISK 0
#define MAX_KERNEL_THREADS 32

/* The first stands for none, and so do those after the last. */
extern const struct kernel_thread {
	const char *name, *pattern;
	const char *job; /* follows "a kernel thread that" */
	bool is_agent;	 /* its I/O is done for others */
} kernel_threads[MAX_KERNEL_THREADS];

struct io_context {
	uint32_t id;
	uint32_t process;
	uint32_t thread; /* a tid; 0 if unknown */
	uint32_t pathless_place;
	uint16_t disk;
	uint8_t io_type, kind;
	uint8_t kernel_thread; /* that submitted it */
	bool is_awaited : 1;   /* a read, flush, command or synchronous write */
	bool is_direct : 1;
	bool is_cached : 1; /* known to have gone through the page cache */
	bool is_read_ahead : 1;
	bool is_forced : 1; /* of a journal write: by a program, and not by a timer */
	bool is_completed : 1;
};

struct named_process {
	const char *label; /* "name (pid)"; NULL if unknown */
	const char *name;
	/* These may be NULL. */
	const char *command_line;
	const char *in_role, *name_and_role; /* "name: role (pid)", and that without the pid */
	const char *container, *pod;	     /* the pod as "namespace/name" */
	uint32_t program;		     /* the first process of that name and role */
	uint8_t kernel_thread;
};

/* All I/O with no path, of one kind, that one process sent to one disk. */
struct pathless_place {
	uint32_t process;
	uint16_t disk;
	uint8_t kind, io_type; /* the type only where it has no offset, as a flush */
};

/* A place is where an I/O went: the id of its path's text, or past those a pathless place. */
struct label_names {
	const struct source *source;
	const struct pool *texts;
	struct io_context *contexts;
	uint32_t *culprits; /* a process for each context; NULL in a trace without waits */
	VECTOR(struct named_process) processes;
	VECTOR(const char *) disks;
	struct map pathless_places; /* as keys */
	uint32_t text_count, place_count;
	const char *awaited_sql; /* is_awaited, for --where */
	bool has_paths, has_kinds;
	bool has_container_files; /* that have only a container_path */
};

MUST_CHECK struct error *label_names_load(struct dataset *dataset, struct label_names *names);
void label_names_free(struct label_names *names);

/* The label must be loaded. */
static inline const char *context_text(const struct label_names *names, enum label label,
				       size_t context)
{
	return pool_text(names->texts, names->source->labels.values[label][context]);
}

static inline uint32_t place_of(const struct label_names *names, const struct io_row *row)
{
	int64_t path = row_label(names->source, LABEL_SHOWN_PATH, row);
	return known(path) ? path : names->contexts[row->field[IO_CONTEXT]].pathless_place;
}

/* A walk over a thousand directories is one load on the disk, and so metadata is one place. */
static inline uint32_t place_of_io(const struct label_names *names,
				   const struct io_context *context, size_t file)
{
	int64_t path = names->source->labels.values[LABEL_SHOWN_PATH][file];
	return known(path) && context->kind != KIND_METADATA ? path : context->pathless_place;
}

static inline const char *place_path(const struct label_names *names, uint32_t place)
{
	return place < names->text_count ? pool_text(names->texts, place) : NULL;
}

static inline const struct pathless_place *pathless_place(const struct label_names *names,
							  uint32_t place)
{
	return map_key_at(&names->pathless_places, place - names->text_count);
}

/* The path, or else what tables show in its place. NULL if neither is known. */
const char *place_label(const struct label_names *names, uint32_t place);

/* Whose a file's I/Os were, as far as one name can say it. */
struct owners {
	uint32_t process; /* one of them: that with most of the I/Os, if any has more than half */
	uint32_t lead;
	enum {
		NO_OWNER,
		ONE_PROCESS,
		ONE_NAME,
		SEVERAL_NAMES
	} variety;
};

static inline void owners_add(struct owners *owners, const struct label_names *names,
			      uint32_t process)
{
	if (owners->variety == NO_OWNER)
		*owners = (struct owners){ process, 0, ONE_PROCESS };
	else if (process != owners->process && owners->variety != SEVERAL_NAMES)
		owners->variety = names->processes.items[process].name ==
						  names->processes.items[owners->process].name ?
					  ONE_NAME :
					  SEVERAL_NAMES;
	if (!owners->lead)
		owners->process = process;
	owners->lead += process == owners->process ? 1 : -1;
}

/* What --process would take; NULL if nothing would. */
static inline const char *owners_name(const struct owners *owners, const struct label_names *names)
{
	const struct named_process *named = &names->processes.items[owners->process];
	return owners->variety == ONE_PROCESS ? named->label :
	       owners->variety == ONE_NAME    ? named->name :
						NULL;
}
