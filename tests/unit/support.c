#include "support.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/vector.h"

static char *scratch_directory;
static VECTOR(char *) scratch_paths;

void expect_failure(struct error *error, const char *text, const char *call)
{
	if (!error)
		ck_abort_msg("%s did not fail", call);
	else if (!strstr(error->message, text))
		ck_abort_msg("%s failed with '%s', not '%s'", call, error->message, text);
	error_free(error);
}

uint64_t random_below(uint64_t *state, uint64_t bound)
{
	uint64_t value = *state += 0x9e3779b97f4a7c15;
	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return (value ^ value >> 31) % bound;
}

const char *scratch_path(const char *name)
{
	if (!scratch_directory) {
		const char *parent = getenv("TMPDIR");
		scratch_directory =
			text_format("%s/ioledger-unit-XXXXXX", parent ? parent : "/tmp");
		ck_assert_ptr_nonnull(mkdtemp(scratch_directory));
	}
	char *path = text_format("%s/%s", scratch_directory, name);
	OK(vector_push(&scratch_paths, path));
	return path;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

void remove_scratch(void)
{
	if (scratch_directory)
		nftw(scratch_directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	free(scratch_directory);
	scratch_directory = NULL;
	vector_for_each(path, &scratch_paths)
		free(*path);
	vector_free(&scratch_paths);
}
