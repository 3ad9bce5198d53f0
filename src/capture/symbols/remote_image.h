/* The symbolizer's handle on an image in the parser. It asks about each address only once. */
#pragma once

#include "base/map.h"
#include "capture/symbols/remote_parser.h"

/* Where a binary's debug file may be. Candidates are opened here, but never parsed. */
struct debug_search {
	int root_fds[3];  /* the process's, the host's, and ours */
	const char *path; /* of the binary */
	size_t tried;
};

struct remote_image {
	struct parser *parser;
	uint64_t handle;
	struct build_id build_id;
	struct map sites; /* by offset */
	size_t bytes;	  /* in both processes */
};

/* Any thread may call these two. Reading may block, and gives NULL if it fails. */
struct remote_image *remote_image_read(struct parser *parser, int fd, struct debug_search *search);
void remote_image_free(struct remote_image *image);

/*
 * The code at an offset in the file; NULL if the parser has failed. *site lasts until the next
 * call, and its name as the image does.
 */
MUST_CHECK struct error *remote_image_site(struct remote_image *image, uint64_t offset,
					   const struct site **site);
