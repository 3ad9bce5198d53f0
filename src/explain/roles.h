/* What each context means to the topics, with processes, places and disks numbered densely. */
#pragma once

#include "query/dataset.h"

#define NO_PROCESS 0
#define NO_DISK 0

struct role {
	uint32_t process, place;
	uint32_t thread; /* a tid; 0 if unknown */
	uint16_t disk;
	uint8_t io_type, kind;
	uint8_t kernel_thread; /* that submitted it: see kernel_thread_sort() */
	bool has_path : 1;
	bool is_awaited : 1; /* a read, flush, command or synchronous write */
	bool is_direct : 1;
	bool is_cached : 1; /* known to have gone through the page cache */
	bool is_forced : 1; /* of a journal write: by a program, and not by a timer */
	bool is_completed : 1;
};

struct actor {
	const char *label; /* "name (pid)"; NULL if unknown */
	const char *name;
	const char *command_line; /* may be NULL */
	uint8_t kernel_thread;
};

/* A file; or, for I/O with no path, all of one kind that one process sent to one disk. */
struct place {
	const char *path;
	uint32_t process;
	uint16_t disk;
	uint8_t kind, io_type; /* the type only where it has no offset, as a flush */
};

struct roles {
	struct role *of_context;
	uint32_t *place_of_file; /* plus 1; 0 where it has no path */
	VECTOR(struct actor) processes;
	VECTOR(struct place) places;
	VECTOR(const char *) disks;
	const char *awaited_sql; /* is_awaited, for --where */
	bool has_paths, has_kinds;
};

MUST_CHECK struct error *roles_make(struct dataset *dataset, struct roles *roles);
void roles_free(struct roles *roles);

static inline struct role role_of(const struct roles *roles, const struct io_row *row)
{
	struct role role = roles->of_context[row->field[IO_CONTEXT]];
	uint32_t place = roles->place_of_file[row->field[IO_FILE]];
	role.has_path = place;
	role.place = place ? place - 1 : role.place;
	return role;
}

/* The path, or else what tables show in its place. NULL if neither is known. */
const char *place_label(const struct place *place);
