# The stacks of runtimes that take too long to install for CI. tests/lib/fetch-runtimes gets them.
# shellcheck shell=bash source=tests/lib/runtimes.sh
source "$ROOT/tests/lib/runtimes.sh"
RUNTIMES=$BUILD/runtimes

# expect_every_go_build VERSION: each puts the table, or the code's address, somewhere else.
expect_every_go_build() {
	local go=$RUNTIMES/go$1/bin/go
	expect_contains "the version" "$("$go" version)" "go$1"
	build_go "$go" full
	build_go "$go" stripped -ldflags='-s -w'
	build_go "$go" pie -buildmode=pie -ldflags='-s -w'
	build_go "$go" cgo -ldflags='-s -w'
	build_go "$go" cgo-pie -buildmode=pie
	strip cgo-pie
	expect_go_stacks full stripped pie cgo cgo-pie
}

test_go_1_18() {
	expect_every_go_build 1.18
}

test_go_1_22() {
	expect_every_go_build 1.22
}

test_go_1_26() {
	expect_every_go_build 1.26
}
