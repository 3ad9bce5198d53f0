#include "capture/symbols/debug_file.h"

#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "capture/symbols/roots.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define LARGEST_SUMMED_BYTES (2 * GIB)

struct wanted {
	struct build_id build_id;
	const char *link; /* NULL if the binary has none */
	uint32_t checksum;
};

static void read_link(Elf *elf, struct wanted *wanted)
{
	GElf_Shdr header;
	const Elf_Data *data =
		elf_file_data(elf_file_section(elf, ".gnu_debuglink", &header), &header);
	if (!data || data->d_size <= sizeof(wanted->checksum))
		return;
	const char *name = data->d_buf;
	size_t room = data->d_size - sizeof(wanted->checksum);
	if (!memchr(name, '\0', room) || strchr(name, '/'))
		return;
	wanted->link = name;
	memcpy(&wanted->checksum, name + room, sizeof(wanted->checksum));
}

static bool has_checksum(int fd, uint32_t wanted)
{
	struct stat status;
	if (fstat(fd, &status) != 0 || status.st_size > LARGEST_SUMMED_BYTES)
		return false;
	uint8_t buffer[64 * KIB];
	uLong checksum = 0;
	ssize_t length;
	for (off_t at = 0; at < status.st_size; at += length) {
		length = pread(fd, buffer, sizeof(buffer), at);
		if (length <= 0)
			return false;
		checksum = crc32(checksum, buffer, length);
	}
	return checksum == wanted;
}

/* A stripped copy of the binary has its build id too, and may bear the link's name. */
static bool belongs(int fd, const struct wanted *wanted)
{
	Elf *elf = elf_file_begin(fd);
	if (!elf)
		return false;
	GElf_Shdr header;
	bool has_symbols = elf_file_section(elf, ".symtab", &header);
	struct build_id id = elf_file_build_id(elf);
	elf_end(elf);
	if (!has_symbols)
		return false;
	return id.size && wanted->build_id.size ?
		       same_build_id(&id, &wanted->build_id) :
		       wanted->link && has_checksum(fd, wanted->checksum);
}

/* Takes over `made_path`, which is NULL if it could not be allocated. */
static int try_path(int root_fd, char *made_path, const struct wanted *wanted)
{
	AUTO_FREE char *path = made_path;
	AUTO_CLOSE int path_fd = path ? open_in_root(root_fd, path, 0) : -1;
	AUTO_CLOSE int fd = path_fd < 0 ? -1 : reopen_regular_file(path_fd);
	return fd >= 0 && belongs(fd, wanted) ? TAKE_FD(fd) : -1;
}

static char *path_by_build_id(const struct build_id *id)
{
	char digits[2 * sizeof(id->bytes) + 1];
	for (size_t i = 0; i < id->size; i++)
		sprintf(digits + 2 * i, "%02x", id->bytes[i]);
	return text_format(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", digits, digits + 2);
}

int find_debug_file(Elf *elf, int root_fd, const char *path)
{
	static const struct {
		const char *before, *after;
	} places[] = { { "", "" }, { "", "/.debug" }, { DEBUG_FOLDER, "" } };
	struct wanted wanted = { elf_file_build_id(elf) };
	read_link(elf, &wanted);
	int fd = wanted.build_id.size ?
			 try_path(root_fd, path_by_build_id(&wanted.build_id), &wanted) :
			 -1;
	const char *slash = strrchr(path, '/');
	for (size_t i = 0; fd < 0 && wanted.link && slash && i < ARRAY_SIZE(places); i++)
		fd = try_path(root_fd,
			      text_format("%s%.*s%s/%s", places[i].before, (int)(slash - path),
					  path, places[i].after, wanted.link),
			      &wanted);
	return fd;
}
