#include "capture/stacks/reading.h"

#include <string.h>

#include "base/cleanup.h"
#include "capture/stacks/errand.h"
#include "capture/symbols/roots.h"

struct reading {
	struct errand *errand;
	struct parser *parser;
	int path_fd;
	struct debug_search search;
	struct file_identity identity;
	struct file_origin origin;
	struct remote_image *image;
	char path[];
};

static void close_files(struct reading *reading)
{
	int *fds[] = { &reading->path_fd, &reading->search.root_fds[0],
		       &reading->search.root_fds[1] };
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		close_cleanup(fds[i]);
		*fds[i] = -1;
	}
}

/* Deleting a file changes its other time, and so does a copy that restores the first. */
static bool is_unchanged(int fd, const struct file_identity *before)
{
	struct file_identity after;
	return read_file_identity(fd, &after) && after.size == before->size &&
	       after.modified_ns == before->modified_ns &&
	       (after.changed_ns == before->changed_ns || after.links < before->links);
}

/* Closing belongs here too: the last close of a deleted file waits for its file system. */
static void read_binary(void *argument)
{
	struct reading *reading = argument;
	AUTO_CLOSE int fd = reopen_regular_file(reading->path_fd);
	if (fd >= 0) {
		/* An image is kept under the file's times, so those must stand for one content. */
		usleep(file_unsettled_ns(&reading->identity) / NS_PER_US);
		reading->origin = read_file_origin(fd);
		reading->image = remote_image_read(reading->parser, fd, &reading->search);
	}
	if (reading->image && !is_unchanged(fd, &reading->identity))
		remote_image_free(TAKE(reading->image));
	close_files(reading);
}

static void discard_reading(void *argument)
{
	struct reading *reading = argument;
	close_files(reading);
	remote_image_free(reading->image);
	free(reading);
}

struct reading *reading_start(struct parser *parser, int path_fd,
			      const struct file_identity *identity, const char *path,
			      struct process_ids process)
{
	size_t size = strlen(path) + 1;
	struct reading *reading = malloc(sizeof(*reading) + size);
	if (!reading) {
		close(path_fd);
		return NULL;
	}
	int root_fd = open_root_of(process.pid);
	*reading = (struct reading){
		.parser = parser,
		.path_fd = path_fd,
		.search = { { root_fd < 0 ? open_root_of(process.parent) : root_fd,
			      open_root_of(0) },
			    reading->path },
		.identity = *identity,
	};
	memcpy(reading->path, path, size);
	reading->errand = errand_start(read_binary, discard_reading, reading);
	if (reading->errand)
		return reading;
	discard_reading(reading);
	return NULL;
}

bool reading_end(struct reading *reading, bool give_up, struct remote_image **image,
		 struct file_origin *origin)
{
	*image = NULL;
	if (errand_finish(reading->errand, 0)) {
		*image = TAKE(reading->image);
		*origin = reading->origin;
		discard_reading(reading);
		return true;
	}
	if (give_up)
		errand_give_up(reading->errand);
	return give_up;
}
