/* Finding the file into which a binary's symbols were stripped. Only local files are searched. */
#pragma once

#include "capture/symbols/elf_file.h"

/*
 * By build id, then by debug link, each within `root_fd`, where the binary lies at `path`.
 * Returns a descriptor for reading a file that is proven to belong to `elf`, or -1.
 */
int find_debug_file(Elf *elf, int root_fd, const char *path);
