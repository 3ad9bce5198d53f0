#include "capture/symbols/elf_file.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define MAX_NOTES_BYTES (64 * KIB)
#define MAX_SUMMED_BYTES (2 * GIB)

/* libelf allocates for every section at once, and an extended count has no limit. */
static bool has_plain_counts(int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;
	if (pread(fd, &header, sizeof(header), 0) != sizeof(header))
		return false;
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
		return (header.narrow.e_shnum || !header.narrow.e_shoff) &&
		       header.narrow.e_phnum != PN_XNUM;
	return (header.wide.e_shnum || !header.wide.e_shoff) && header.wide.e_phnum != PN_XNUM;
}

Elf *elf_file_begin(int fd)
{
	Elf *elf = has_plain_counts(fd) ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
	if (elf && elf_kind(elf) == ELF_K_ELF)
		return elf;
	elf_end(elf);
	return NULL;
}

static bool is_within_bounds(Elf_Scn *section, GElf_Shdr *header)
{
	return gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS && header->sh_size &&
	       header->sh_size <= MAX_SECTION_BYTES;
}

Elf_Data *elf_file_data(Elf_Scn *section, GElf_Shdr *header)
{
	if (!is_within_bounds(section, header))
		return NULL;
	GElf_Chdr packing;
	if (header->sh_flags & SHF_COMPRESSED &&
	    (!gelf_getchdr(section, &packing) || packing.ch_size > MAX_SECTION_BYTES ||
	     elf_compress(section, 0, 0) < 0))
		return NULL;
	Elf_Data *data = elf_getdata(section, NULL);
	return data && data->d_buf && data->d_size ? data : NULL;
}

Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names_index, size = strlen(name) + 1;
	if (elf_getshdrstrndx(elf, &names_index) != 0)
		return NULL;
	const Elf_Data *names = elf_file_data(elf_getscn(elf, names_index), header);
	for (Elf_Scn *section = NULL; names && (section = elf_nextscn(elf, section));) {
		if (is_within_bounds(section, header) && header->sh_name + size <= names->d_size &&
		    memcmp((const char *)names->d_buf + header->sh_name, name, size) == 0)
			return section;
	}
	return NULL;
}

static struct build_id build_id_among(Elf_Data *notes)
{
	struct build_id id = { 0 };
	GElf_Nhdr note;
	for (size_t at = 0, name_at, value_at;
	     notes && (at = gelf_getnote(notes, at, &note, &name_at, &value_at));) {
		const char *bytes = notes->d_buf;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    memcmp(bytes + name_at, ELF_NOTE_GNU, note.n_namesz) == 0) {
			id.size = MIN(note.n_descsz, sizeof(id.bytes));
			memcpy(id.bytes, bytes + value_at, id.size);
			break;
		}
	}
	return id;
}

/* A debug file's segments need not lead to its notes, and a program need have no sections. */
struct build_id elf_file_build_id(Elf *elf)
{
	GElf_Shdr header;
	struct build_id id = build_id_among(
		elf_file_data(elf_file_section(elf, ".note.gnu.build-id", &header), &header));
	GElf_Phdr segment;
	for (int i = 0, left_bytes = MAX_NOTES_BYTES; !id.size && gelf_getphdr(elf, i, &segment);
	     i++) {
		if (segment.p_type != PT_NOTE || segment.p_filesz > (size_t)left_bytes)
			continue;
		left_bytes -= segment.p_filesz;
		id = build_id_among(
			elf_getdata_rawchunk(elf, segment.p_offset, segment.p_filesz,
					     segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR));
	}
	return id;
}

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
	if (fstat(fd, &status) != 0 || status.st_size > MAX_SUMMED_BYTES)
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
	if (id.size && link->build_id.size)
		return id.size == link->build_id.size &&
		       memcmp(id.bytes, link->build_id.bytes, id.size) == 0;
	return *link->name && has_checksum(fd, link->checksum);
}
