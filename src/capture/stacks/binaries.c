#include "capture/stacks/binaries.h"

#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "capture/stacks/reading.h"

/* A file that is held keeps its file system from being unmounted. */
#define PIN_NS (250 * NS_PER_MS)
#define MAX_PINNED 512
#define MAX_READINGS 4
#define READING_PATIENCE_NS (10 * NS_PER_S)
#define MAX_IMAGE_BYTES (256 * MIB)
#define MIN_IMAGE_LIFE_NS NS_PER_S
/* A process that was gone says nothing of its siblings, who share the mapping. */
#define MAX_SEARCHES 8

struct binary {
	struct file_identity identity;
	unsigned holders;
	/* At most one of these four is set. With none, the file must be opened again. */
	int pin_fd;
	struct reading *reading;
	struct remote_image *image;
	bool unreadable;
	struct file_origin origin; /* once read */
	int64_t since_ns; /* when it was pinned, its reading began, or its image was last used */
};

void binaries_init(struct binaries *binaries, struct parser *parser, struct processes *processes,
		   _Atomic int64_t *missed)
{
	*binaries = (struct binaries){ .all = MAP_OF(struct file_identity, struct binary *),
				       parser,
				       processes,
				       .missed = missed };
}

void binary_release(struct binary *binary)
{
	if (binary)
		binary->holders--;
}

static struct binary *binary_at(const struct binaries *binaries, size_t index)
{
	return *(struct binary **)map_value_at(&binaries->all, index);
}

static bool is_closed(const struct binary *binary)
{
	return binary->pin_fd < 0 && !binary->reading && !binary->image && !binary->unreadable;
}

static void attach(struct mapped_file *file, struct binary *binary)
{
	binary_release(file->binary);
	file->binary = binary;
	if (binary)
		binary->holders++;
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
		uint32_t holder = mapped_file_route_pid(file, process, file->route);
		file->proven =
			found.is_older ||
			(found.is_held && processes_still_map(binaries->processes, holder, file));
		return true;
	}
	return false;
}

/* Only once: a library that was unloaded stays in the address space, as no event tells of that. */
void binaries_pin(struct binaries *binaries, struct mapped_file *file, struct process_ids process)
{
	if (!file->binary && binaries->pinned < MAX_PINNED && !TAKE_VALUE(file->pinned, true))
		open_binary(binaries, file, process, false);
}

static void begin_reading(struct binaries *binaries, const struct mapped_file *file,
			  struct process_ids process)
{
	struct binary *binary = file->binary;
	binary->reading = reading_start(binaries->parser, TAKE_FD(binary->pin_fd),
					&binary->identity, file->path, process);
	binary->unreadable = !binary->reading;
	binary->since_ns = monotonic_ns();
	binaries->pinned--;
	binaries->reading += !!binary->reading;
}

static bool is_what_was_mapped(struct mapped_file *file, const struct binary *binary)
{
	if (!binary->image || !mapped_file_has_origin(file, &binary->identity, &binary->origin))
		return false;
	if (!file->proven)
		file->proven = mapped_file_has_build_id(file, remote_image_build_id(binary->image));
	return file->proven;
}

static struct remote_image *find_image(struct binaries *binaries, struct mapped_file *file,
				       struct process_ids process, bool *later)
{
	for (;;) {
		if ((!file->binary || is_closed(file->binary)) &&
		    !open_binary(binaries, file, process, true))
			return NULL;
		struct binary *binary = file->binary;
		if (binary->pin_fd >= 0 && binaries->reading < MAX_READINGS)
			begin_reading(binaries, file, process);
		if (binary->pin_fd >= 0 || binary->reading) {
			*later = true;
			return NULL;
		}
		if (is_what_was_mapped(file, binary)) {
			binary->since_ns = UNKNOWN;
			return binary->image;
		}
		/* One that was too fresh to tell has settled by now, and may still be held. */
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
	size_t before = binaries->reading;
	for (size_t i = 0; binaries->reading && i < binaries->all.count; i++) {
		struct binary *binary = binary_at(binaries, i);
		if (!binary->reading ||
		    !reading_end(binary->reading,
				 monotonic_ns() - binary->since_ns > READING_PATIENCE_NS,
				 &binary->image, &binary->origin))
			continue;
		binary->reading = NULL;
		binary->unreadable = !binary->image;
		binary->since_ns = UNKNOWN;
		binaries->reading--;
	}
	return binaries->reading != before;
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
		bytes -= remote_image_bytes(oldest->image);
		remote_image_free(TAKE(oldest->image));
	}
}

void binaries_tidy(struct binaries *binaries, bool stacks_wait)
{
	int64_t now_ns = monotonic_ns(), pin_ns = PIN_NS + (stacks_wait ? READING_PATIENCE_NS : 0);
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
		bytes += binary->image ? remote_image_bytes(binary->image) : 0;
		bool failed_lately =
			binary->unreadable && now_ns - binary->since_ns < 6 * READING_PATIENCE_NS;
		if (!binary->holders && !failed_lately &&
		    (is_closed(binary) || binary->unreadable)) {
			map_remove(&binaries->all, &binary->identity);
			free(binary);
		}
	}
	drop_oldest_images(binaries, bytes, now_ns);
}
