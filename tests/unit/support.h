/* What the unit tests share. */
#pragma once

#include <check.h>

#include "base/error.h"
#include "base/numbers.h"

void register_test(const char *file, const TTest *test, int runs);

/* A test that registers itself, and runs `runs` times with `_i` counting from 0. */
#define LOOP_TEST(name, runs)                                          \
	static const TTest *name;                                      \
	__attribute__((constructor)) static void register_##name(void) \
	{                                                              \
		register_test(__FILE__, name, runs);                   \
	}                                                              \
	START_TEST(name)
#define TEST(name) LOOP_TEST(name, 1)

/* Check writes to a pipe for each assertion that passes, which is too slow for inner loops. */
#define EXPECT_EQUAL(actual, expected)                                                     \
	do {                                                                               \
		long long actual_ = (actual), expected_ = (expected);                      \
		if (actual_ != expected_)                                                  \
			ck_abort_msg("%s is %lld, not %lld", #actual, actual_, expected_); \
	} while (0)

#define OK(call)                                                           \
	do {                                                               \
		struct error *ok_error_ = (call);                          \
		if (ok_error_)                                             \
			ck_abort_msg("%s: %s", #call, ok_error_->message); \
	} while (0)

/* The call must fail, with a message that contains `text`. */
#define FAILS(call, text) expect_failure((call), (text), #call)
void expect_failure(struct error *error, const char *text, const char *call);

/* A seeded generator, the same on every machine. The result is below `bound`. */
uint64_t random_below(uint64_t *state, uint64_t bound);

/* A path in this test's own empty directory. It lasts until the test ends. */
const char *scratch_path(const char *name);
void remove_scratch(void);
