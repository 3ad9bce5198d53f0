#include "capture/symbols/image.h"

#include "base/cleanup.h"
#include "base/map.h"
#include "capture/symbols/debug_file.h"
#include "capture/symbols/frame_tables.h"
#include "capture/symbols/function_name.h"
#include "capture/symbols/symbol_table.h"

/* Stands for what libelf and libdw keep besides the sections. */
#define OVERHEAD_BYTES (64 * KIB)

struct image {
	Elf *elf, *debug_file;
	struct build_id build_id;
	VECTOR(GElf_Phdr) code;
	symbol_table symbols;
	struct frame_tables frames;
	struct map sites; /* by offset */
	size_t bytes;
};

DEFINE_CLEANUP(struct image *, image_free)

static struct error *read_segments(struct image *image)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			TRY(vector_push(&image->code, segment));
	}
	return NULL;
}

static struct error *read_elf(struct image *image, const char *path, const int *root_fds,
			      size_t root_count)
{
	image->build_id = elf_file_build_id(image->elf);
	TRY(read_segments(image));
	TRY(symbol_table_add(&image->symbols, image->elf, ".symtab", &image->bytes));
	AUTO_CLOSE int debug_fd = -1;
	for (size_t i = 0; !image->symbols.count && debug_fd < 0 && i < root_count; i++)
		debug_fd = find_debug_file(image->elf, root_fds[i], path);
	if (debug_fd >= 0 && (image->debug_file = elf_file_begin(debug_fd)))
		TRY(symbol_table_add(&image->symbols, image->debug_file, ".symtab", &image->bytes));
	TRY(symbol_table_add(&image->symbols, image->elf, ".dynsym", &image->bytes));
	frame_tables_read(&image->frames, image->elf, image->debug_file);
	image->bytes += image->frames.bytes + image->symbols.capacity * sizeof(struct symbol);
	elf_cntl(image->debug_file, ELF_C_FDDONE);
	elf_cntl(image->elf, ELF_C_FDDONE);
	return NULL;
}

struct error *image_read(int fd, const char *path, const int *root_fds, size_t root_count,
			 struct image **result)
{
	AUTO(image_free) struct image *image = calloc(1, sizeof(*image));
	if (!image)
		return error_no_memory();
	image->sites = MAP_OF(uint64_t, struct site);
	image->bytes = OVERHEAD_BYTES;
	elf_version(EV_CURRENT);
	image->elf = elf_file_begin(fd);
	if (image->elf)
		TRY(read_elf(image, path, root_fds, root_count));
	*result = TAKE(image);
	return NULL;
}

void image_free(struct image *image)
{
	if (!image)
		return;
	for (size_t i = 0; i < image->sites.count; i++)
		free(((struct site *)map_value_at(&image->sites, i))->function);
	map_free(&image->sites);
	frame_tables_free(&image->frames);
	vector_free(&image->symbols);
	vector_free(&image->code);
	elf_end(image->debug_file);
	elf_end(image->elf);
	free(image);
}

const struct build_id *image_build_id(const struct image *image)
{
	return &image->build_id;
}

size_t image_bytes(const struct image *image)
{
	return image->bytes;
}

static struct error *describe_site(const struct image *image, uint64_t offset, struct site *site)
{
	vector_for_each(segment, &image->code) {
		if (offset - segment->p_offset >= segment->p_filesz)
			continue;
		uint64_t address = offset - segment->p_offset + segment->p_vaddr;
		frame_tables_find(&image->frames, address, &site->rule);
		const char *symbol = symbol_table_find(&image->symbols, address);
		site->function = symbol ? function_name(symbol) : NULL;
		return symbol && !site->function ? error_no_memory() : NULL;
	}
	return NULL;
}

struct error *image_site(struct image *image, uint64_t offset, const struct site **site)
{
	bool added;
	struct site *found = map_put(&image->sites, &offset, &added);
	*site = found;
	if (!found || !added)
		return found ? NULL : error_no_memory();
	TRY(describe_site(image, offset, found));
	image->bytes += 2 * sizeof(*found) + (found->function ? strlen(found->function) : 0);
	return NULL;
}
