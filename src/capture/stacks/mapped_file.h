/* A file that a process mapped as code, and the ways to find that very file again. */
#pragma once

#include "capture/symbols/elf_file.h"

/* Ends with the version of the contents, as far as times can tell it. */
struct file_identity {
	uint64_t device, inode, size;
	int64_t modified_ns, changed_ns;
};

struct process_ids {
	uint32_t pid, parent; /* the parent is 0 if unknown */
};

enum route {
	ROUTE_MAPPING,
	ROUTE_FIRST_MAPPING, /* in the process that it was inherited from */
	ROUTE_ITS_ROOT,
	ROUTE_PARENTS_ROOT, /* outlasts a brief process in a container */
	ROUTE_OUR_ROOT,
	ROUTE_COUNT
};

/* The kernel tells either the build id, or the device and inode. */
struct mapped_file {
	uint64_t start, end;
	struct build_id build_id;
	uint64_t device, inode;
	int64_t mapped_unix_ns; /* or a time by which it was */
	uint32_t mapped_by;	/* a pid */
	char *path, *module;
	unsigned holders;

	/* For binaries.c */
	struct binary *binary;
	uint32_t sought_in; /* a pid */
	uint8_t route, searches;
	bool pinned, missed;
};

/* Whether the kernel's name for a mapping is that of a file. */
bool names_a_file(const char *name);
/* NULL when out of memory. */
struct mapped_file *mapped_file_new(const struct mapped_file *facts, const char *name);
void mapped_file_release(struct mapped_file *file);

/*
 * An O_PATH descriptor of a regular file, or -1. A build id is left for the caller to check.
 * Unless it `may_wait` a moment, it fails with EAGAIN where the file system would have to be asked.
 */
int mapped_file_open(const struct mapped_file *file, struct process_ids process, enum route route,
		     bool may_wait, struct file_identity *identity);
bool read_file_identity(int fd, struct file_identity *identity);
