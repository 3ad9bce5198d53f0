/* The symbolizer's handle on an image in the parser. It asks about each address only once. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/map.h"
#include "capture/symbols/elf_file.h"
#include "capture/symbols/unwind_rules.h"

/* Where a binary's debug file may be. Candidates are opened here, but never parsed. */
struct debug_search {
	int root_fds[2];  /* the process's, and ours */
	const char *path; /* of the binary */
	size_t tried;
};

struct parser {
	pid_t pid;
	int socket_fd;
	bool failed; /* and was killed */
	int64_t peak_bytes;
};

struct site {
	char *function; /* NULL if no symbol covers it */
	struct frame_rule rule;
};

struct remote_image {
	struct parser *parser;
	uint64_t handle;
	struct build_id build_id;
	struct map sites; /* by offset */
	size_t bytes;	  /* in both processes */
};

/* Returns once it has given up its privilege. */
MUST_CHECK struct error *parser_await(const struct parser *parser);

/* Any thread may call these two. Reading may block, and gives NULL if it fails. */
struct remote_image *remote_image_read(struct parser *parser, int fd, struct debug_search *search);
void remote_image_free(struct remote_image *image);

/*
 * The code at an offset in the file; NULL if the parser has failed. *site lasts until the next
 * call, and its name as the image does.
 */
MUST_CHECK struct error *remote_image_site(struct remote_image *image, uint64_t offset,
					   const struct site **site);
