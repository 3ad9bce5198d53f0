/* A file that a process mapped as code, and the ways to find that very file again. */
#pragma once

#include "capture/symbols/elf_file.h"

/* A file's times come from a clock that lags by up to a tick. */
#define FILE_TICK_NS (10 * NS_PER_MS)

/* Ends with the version of the contents, as far as times can tell it. */
struct file_identity {
	uint64_t device, inode, size, links;
	int64_t modified_ns, changed_ns;
};

struct process_ids {
	uint32_t pid, parent; /* the parent is 0 if unknown */
	uint32_t root_mount;  /* as in user_stack_record */
};

enum route {
	ROUTE_MAPPING,
	ROUTE_FIRST_MAPPING, /* in the process that it was inherited from */
	ROUTE_EXECUTABLE,    /* needs no root */
	ROUTE_ITS_ROOT,
	ROUTE_PARENTS_ROOT, /* outlasts a brief process in a container */
	ROUTE_HOSTS_ROOT,
	ROUTE_OUR_ROOT,
	ROUTE_COUNT
};

struct mapped_file {
	uint64_t start, end;
	uint64_t device, inode;
	uint32_t generation;	/* 0 if unknown */
	int64_t mapped_unix_ns; /* or a time by which it was */
	uint32_t mapped_by;	/* a pid */
	char *path, *module;
	char *first_page; /* of a program, from its memory; else NULL */
	unsigned references;

	/* For binaries.c */
	struct binary *binary;
	unsigned *binary_references; /* its count, which includes this file */
	uint32_t sought_in;	     /* a pid */
	uint8_t route, searches;
	bool pinned, missed;
	bool proven; /* its binary is known to be what was mapped */
	bool reopened;
};

/* Whether the kernel's name for a mapping is that of a file. */
bool names_a_file(const char *name);
/* NULL when out of memory. */
struct mapped_file *mapped_file_new(const struct mapped_file *facts, const char *name);
void mapped_file_release(struct mapped_file *file);
/* Moves the file's reference to another binary, whose count is given; or with NULLs, to none. */
void mapped_file_set_binary(struct mapped_file *file, struct binary *binary, unsigned *references);

/* What a file tells only by asking its file system, which may block. */
struct file_origin {
	uint32_t generation;	 /* 0 if unknown */
	bool shows_other_device; /* to stat than to a mapping */
};

struct found_file {
	struct file_identity identity;
	bool is_older;	/* than the mapping, and so proven */
	bool is_mapped; /* mapped by the process, and so proven unless that has mapped it anew */
};

/*
 * An O_PATH descriptor of a regular file that may be the one, or -1. Unless it `may_wait` a
 * moment, it fails with EAGAIN where the file system would have to be asked.
 */
int mapped_file_open(const struct mapped_file *file, struct process_ids process, enum route route,
		     bool may_wait, struct found_file *found);
/* The process that a route leads through; 0 for this one. */
uint32_t mapped_file_route_pid(const struct mapped_file *file, struct process_ids process,
			       enum route route);
/* Whether the file, which has been read, has what was mapped. May set file->proven. */
bool mapped_file_matches(struct mapped_file *file, const struct file_identity *identity,
			 const struct file_origin *origin, const struct build_id *id);

/* Whether a directory is known to be the process's root. */
bool is_root_of(int root_fd, struct process_ids process);

bool read_file_identity(int fd, struct file_identity *identity);
struct file_origin read_file_origin(int fd);
/* By how much a write may have come after the time that it gave its file. */
int64_t file_time_step_ns(int64_t stamp_ns);
/* For how long a further write could still leave the file's times as they are. */
int64_t file_unsettled_ns(const struct file_identity *identity);
