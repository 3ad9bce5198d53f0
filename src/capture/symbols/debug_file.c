#include "capture/symbols/debug_file.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define LARGEST_SUMMED_BYTES (2 * GIB)

void debug_link_read(Elf *elf, struct debug_link *link)
{
	*link = (struct debug_link){ elf_file_build_id(elf) };
	GElf_Shdr header;
	const Elf_Data *data =
		elf_file_data(elf_file_section(elf, ".gnu_debuglink", &header), &header);
	if (!data || data->d_size <= sizeof(link->checksum))
		return;
	const char *name = data->d_buf;
	size_t room = data->d_size - sizeof(link->checksum);
	if (!memchr(name, '\0', MIN(room, sizeof(link->name))))
		return;
	memcpy(link->name, name, strlen(name));
	memcpy(&link->checksum, name + room, sizeof(link->checksum));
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
bool is_debug_file(int fd, const struct debug_link *link)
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
	return id.size && link->build_id.size ? same_build_id(&id, &link->build_id) :
						*link->name && has_checksum(fd, link->checksum);
}
