# No module of src includes itself by way of others. x.c and x.h are one module.
# shellcheck shell=bash

# module_order DIRECTORY: fails, and names the modules, if their includes form a circle.
module_order() {
	(cd "$1" && grep -r --include='*.[ch]' --include='*.def' '^#include "' .) |
		sed -E 's,^\./([^:]*)\.[a-z]+:#include "([^"]*)\.[a-z]+".*,\1 \2,' | tsort
}

test_no_modules_include_each_other() {
	local order
	order=$(module_order "$ROOT/src") || fail "the modules above include each other"
	expect_contains "the modules" "$order" base/error
}

test_a_circle_through_a_source_file_is_found() {
	mkdir -p src/a
	printf '#include "a/%s.h"\n' first second >src/a/first.c
	echo '#include "a/third.h"' >src/a/second.h
	expect_equal "the order" "$(module_order src | xargs)" "a/first a/second a/third"
	echo '#include "a/first.h"' >src/a/third.c
	if module_order src >/dev/null 2>complaint; then fail "no circle was found"; fi
	expect_contains "tsort's complaint" "$(<complaint)" a/third
}
