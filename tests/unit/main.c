/* Each file's tests are one case, so CK_RUN_CASE=test_ledger.c runs that file alone. */
#include <stdlib.h>
#include <string.h>

#include "support.h"

static Suite *suite;

void register_test(const char *file, const TTest *test, int runs)
{
	static const char *current_file;
	static TCase *current_case;
	if (!suite)
		suite = suite_create("ioledger");
	if (!current_file || strcmp(file, current_file) != 0) {
		current_file = file;
		current_case = tcase_create(basename(file));
		tcase_set_timeout(current_case, 300);
		tcase_add_checked_fixture(current_case, NULL, remove_scratch);
		suite_add_tcase(suite, current_case);
	}
	tcase_add_loop_test(current_case, test, 0, runs);
}

int main(void)
{
	SRunner *runner = srunner_create(suite);
	srunner_run_all(runner, CK_ENV);
	bool passed = srunner_ntests_run(runner) && !srunner_ntests_failed(runner);
	srunner_free(runner);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
