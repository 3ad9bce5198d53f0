#include "capture/stacks/binaries.h"

#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "capture/symbols/roots.h"
#include "capture/worker.h"

/* An open file keeps its file system from being unmounted. */
#define PIN_NS (250 * NS_PER_MS)
#define MAX_PINNED 512
#define MAX_LOADS 4
#define LOAD_TIMEOUT_NS (10 * NS_PER_S)
#define MAX_IMAGE_BYTES (256 * MIB)
#define MIN_IMAGE_LIFE_NS NS_PER_S
/* A process that was gone says nothing of its siblings, who share the mapping. */
#define MAX_SEARCHES 8

/* One binary being handed to the parser, on a worker. */
struct load {
	struct worker *worker;
	struct parser *parser;
	int path_fd;
	struct debug_search search;
	struct file_identity identity;
	struct file_origin origin;
	struct remote_image *image;
	char path[];
};

static void close_files(struct load *load)
{
	int *fds[] = { &load->path_fd, &load->search.root_fds[0], &load->search.root_fds[1],
		       &load->search.root_fds[2] };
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
	struct load *load = argument;
	AUTO_CLOSE int fd = reopen_regular_file(load->path_fd);
	if (fd >= 0) {
		/* An image is kept under the file's times, so those must stand for one content. */
		usleep(file_unsettled_ns(&load->identity) / NS_PER_US);
		load->origin = read_file_origin(fd);
		load->image = remote_image_read(load->parser, fd, &load->search);
	}
	if (load->image && !is_unchanged(fd, &load->identity))
		remote_image_free(TAKE(load->image));
	close_files(load);
}

static void discard_load(void *argument)
{
	struct load *load = argument;
	close_files(load);
	remote_image_free(load->image);
	free(load);
}

/* Takes over the O_PATH descriptor. NULL if it cannot begin. */
static struct load *load_start(struct parser *parser, int path_fd,
			       const struct file_identity *identity, const char *path,
			       struct process_ids process)
{
	size_t size = strlen(path) + 1;
	struct load *load = malloc(sizeof(*load) + size);
	if (!load) {
		close(path_fd);
		return NULL;
	}
	int root_fd = open_root_of(process.pid);
	*load = (struct load){
		.parser = parser,
		.path_fd = path_fd,
		.search = { { root_fd < 0 ? open_root_of(process.parent) : root_fd,
			      open_root_of(INIT_PID), open_root_of(0) },
			    load->path },
		.identity = *identity,
	};
	memcpy(load->path, path, size);
	load->worker = worker_start(read_binary, discard_load, load);
	if (load->worker)
		return load;
	discard_load(load);
	return NULL;
}

struct binary {
	struct file_identity identity;
	unsigned references;
	/* At most one of these four is set. With none, the file must be opened again. */
	int pin_fd;
	struct load *load;
	struct remote_image *image;
	bool unreadable;
	struct file_origin origin; /* once read */
	int64_t since_ns; /* when it was pinned, its load began, or its image was last used */
};

static struct binary *binary_at(const struct binaries *binaries, size_t index)
{
	return *(struct binary **)map_value_at(&binaries->all, index);
}

static bool is_closed(const struct binary *binary)
{
	return binary->pin_fd < 0 && !binary->load && !binary->image && !binary->unreadable;
}

static void attach(struct mapped_file *file, struct binary *binary)
{
	mapped_file_set_binary(file, binary, binary ? &binary->references : NULL);
}

static struct binary *find_or_add(struct binaries *binaries, const struct file_identity *identity)
{
	struct binary **slot = map_put(&binaries->all, identity, NULL);
	if (slot && !*slot && (*slot = malloc(sizeof(**slot))))
		**slot = (struct binary){ *identity, .pin_fd = -1 };
	if (slot && *slot)
		return *slot;
	map_remove(&binaries->all, identity);
	return NULL;
}

/* Goes on from the file's route, and stays on the one that finds something. */
static bool open_binary(struct binaries *binaries, struct mapped_file *file,
			struct process_ids process, bool may_wait)
{
	if (file->sought_in != process.pid && file->searches < MAX_SEARCHES) {
		file->sought_in = process.pid;
		file->searches += file->route == ROUTE_COUNT;
		file->route = 0;
	}
	for (; file->route < ROUTE_COUNT; file->route++) {
		struct found_file found;
		AUTO_CLOSE int fd = mapped_file_open(file, process, file->route, may_wait, &found);
		if (fd < 0 && errno == EAGAIN && !may_wait)
			return false;
		struct binary *binary = fd < 0 ? NULL : find_or_add(binaries, &found.identity);
		if (!binary)
			continue;
		if (is_closed(binary)) {
			binary->pin_fd = TAKE_FD(fd);
			binaries->pinned++;
		}
		if (binary->pin_fd >= 0)
			binary->since_ns = monotonic_ns();
		attach(file, binary);
		uint32_t pid = mapped_file_route_pid(file, process, file->route);
		file->proven =
			found.is_older ||
			(found.is_mapped && processes_still_map(binaries->processes, pid, file));
		return true;
	}
	return false;
}

/* Only once: a library that was unloaded stays in the address space, as no event reports that. */
void binaries_pin(struct binaries *binaries, struct mapped_file *file, struct process_ids process)
{
	if (!file->binary && binaries->pinned < MAX_PINNED && !TAKE_VALUE(file->pinned, true))
		open_binary(binaries, file, process, false);
}

static void begin_load(struct binaries *binaries, const struct mapped_file *file,
		       struct process_ids process)
{
	struct binary *binary = file->binary;
	binary->load = load_start(binaries->parser, TAKE_FD(binary->pin_fd), &binary->identity,
				  file->path, process);
	binary->unreadable = !binary->load;
	binary->since_ns = monotonic_ns();
	binaries->pinned--;
	binaries->loading += !!binary->load;
}

static struct remote_image *find_image(struct binaries *binaries, struct mapped_file *file,
				       struct process_ids process, bool *later)
{
	for (;;) {
		if ((!file->binary || is_closed(file->binary)) &&
		    !open_binary(binaries, file, process, true))
			return NULL;
		struct binary *binary = file->binary;
		if (binary->pin_fd >= 0 && binaries->loading < MAX_LOADS)
			begin_load(binaries, file, process);
		if (binary->pin_fd >= 0 || binary->load) {
			*later = true;
			return NULL;
		}
		if (binary->image && mapped_file_matches(file, &binary->identity, &binary->origin,
							 &binary->image->build_id)) {
			binary->since_ns = UNKNOWN;
			return binary->image;
		}
		/* One that was too fresh to tell has settled by now, and may still be mapped. */
		if (!binary->image || file->proven || TAKE_VALUE(file->reopened, true))
			file->route++;
		attach(file, NULL);
	}
}

struct error *binaries_site(struct binaries *binaries, struct mapped_file *file, uint64_t offset,
			    struct process_ids process, const struct site **site, bool *later)
{
	struct remote_image *image = find_image(binaries, file, process, later);
	*site = NULL;
	if (image)
		TRY(remote_image_site(image, offset, site));
	if (!*site && !*later && !TAKE_VALUE(file->missed, true))
		++*binaries->missed;
	return NULL;
}

bool binaries_collect(struct binaries *binaries)
{
	size_t before = binaries->loading;
	for (size_t i = 0; binaries->loading && i < binaries->all.count; i++) {
		struct binary *binary = binary_at(binaries, i);
		struct load *load = binary->load;
		if (!load)
			continue;
		if (worker_join(load->worker, 0)) {
			binary->image = TAKE(load->image);
			binary->origin = load->origin;
			discard_load(load);
		} else if (monotonic_ns() - binary->since_ns > LOAD_TIMEOUT_NS) {
			worker_abandon(load->worker);
		} else {
			continue;
		}
		binary->load = NULL;
		binary->unreadable = !binary->image;
		binary->since_ns = UNKNOWN;
		binaries->loading--;
	}
	return binaries->loading != before;
}

static void drop_oldest_images(struct binaries *binaries, size_t bytes, int64_t now_ns)
{
	while (bytes > MAX_IMAGE_BYTES) {
		struct binary *oldest = NULL;
		for (size_t i = 0; i < binaries->all.count; i++) {
			struct binary *binary = binary_at(binaries, i);
			if (binary->image && (!oldest || binary->since_ns < oldest->since_ns))
				oldest = binary;
		}
		if (!oldest || now_ns - oldest->since_ns < MIN_IMAGE_LIFE_NS)
			return;
		bytes -= oldest->image->bytes;
		remote_image_free(TAKE(oldest->image));
	}
}

void binaries_trim(struct binaries *binaries, bool stacks_wait)
{
	int64_t now_ns = monotonic_ns(), pin_ns = PIN_NS + (stacks_wait ? LOAD_TIMEOUT_NS : 0);
	size_t bytes = 0;
	for (size_t i = binaries->all.count; i--;) {
		struct binary *binary = binary_at(binaries, i);
		/* A use only clears the time, to spare each frame a look at the clock. */
		if (!known(binary->since_ns))
			binary->since_ns = now_ns;
		if (binary->pin_fd >= 0 && now_ns - binary->since_ns > pin_ns) {
			close(TAKE_FD(binary->pin_fd));
			binaries->pinned--;
		}
		bytes += binary->image ? binary->image->bytes : 0;
		bool failed_lately =
			binary->unreadable && now_ns - binary->since_ns < 6 * LOAD_TIMEOUT_NS;
		if (!binary->references && !failed_lately &&
		    (is_closed(binary) || binary->unreadable)) {
			map_remove(&binaries->all, &binary->identity);
			free(binary);
		}
	}
	drop_oldest_images(binaries, bytes, now_ns);
}
