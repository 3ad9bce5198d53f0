/* One binary being handed to the parser, as an errand. */
#pragma once

#include "capture/stacks/mapped_file.h"
#include "capture/symbols/remote_image.h"

struct reading;

/* Takes over the O_PATH descriptor. NULL if it cannot begin. */
struct reading *reading_start(struct parser *parser, int path_fd,
			      const struct file_identity *identity, const char *path,
			      struct process_ids process);
/* False while it goes on, unless told to give up. Else frees it; *image is NULL if it failed. */
bool reading_end(struct reading *reading, bool give_up, struct remote_image **image,
		 struct file_origin *origin);
