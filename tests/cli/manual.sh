# --help, the man pages and completion in bash and zsh, each against the others.
# shellcheck shell=bash
# shellcheck source=tests/lib/shells.sh
source "$ROOT/tests/lib/shells.sh"

list_commands() {
	ioledger --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

# page NAME.SECTION: as man shows it, with no line wrapped.
page() {
	MANWIDTH=2000 man --warnings -l "$BUILD/docs/man/man${1##*.}/$1" 2>"$WORK/warnings"
	[[ ! -s $WORK/warnings ]] || fail "man warns of $1: $(cat "$WORK/warnings")"
}

as_set() {
	tr '|, ' '\n' | sed '/^$/d' | sort | xargs
}

options_in_help() {
	sed -nE 's/^  (-[a-z],|   ) (--[a-z-]+).*/\1 \2/p' | as_set
}

# Wrapping, capitals and full stops are all that may differ between the help and a page.
as_words() {
	tr -d . | tr '[:upper:]\t' '[:lower:] ' | tr -s ' '
}

offered() {
	ioledger __complete -- "$@" | tail -n +2 | cut -f 1
}

test_every_command_has_a_page_and_is_completed() {
	local commands shell
	commands=$(list_commands | as_set)
	expect_contains "the help" "$commands" " summary "
	expect_equal "pages" "$(find "$BUILD/docs/man/man1" -name 'ioledger-*' -printf '%f\n' |
		sed 's/^ioledger-//; s/\.1$//' | as_set)" "$commands"
	expect_equal "ioledger(1)" "$(page ioledger.1 |
		sed -n '/^COMMANDS/,/^OPTIONS/s/^ *ioledger-\([a-z]*\)(1)$/\1/p' | as_set)" "$commands"
	for shell in bash zsh; do
		expect_equal "$shell" "$(typed_into "$shell" <<<"ioledger $ALL" | as_set)" \
			"$(as_set <<<"$commands help")"
	done
}

test_each_page_says_what_the_help_says() {
	local command words
	for command in $(list_commands); do
		ioledger "$command" --help >help
		page "ioledger-$command.1" >shown
		expect_equal "options of $command" "$(sed -n '/^OPTIONS/,/^[A-Z]/p' shown |
			sed -nE 's/^ {7}(-[a-z], )?(--[a-z-]+).*/\1 \2/p' | as_set)" "$(options_in_help <help)"
		words=$(tr '\n' ' ' <shown | as_words)
		expect_equal "what the page of $command lacks" "$(sed 's/^Usage://; /^[A-Z][a-z ]*:$/d' help | as_words |
			words=$words awk '{ $1 = $1 } !index(ENVIRON["words"], $0) && NF')" ""
	done
}

test_both_shells_complete_the_options_of_the_help() {
	local command shell line
	for shell in bash zsh; do
		list_commands | sed "s/.*/ioledger & -$ALL/" | typed_into "$shell" >"$shell.typed"
	done
	for command in $(list_commands); do
		line=$(ioledger "$command" --help | options_in_help)
		for shell in bash zsh; do
			expect_equal "$command in $shell" "$(sed -n "s/^$command|//p" "$shell.typed" | as_set)" \
				"$(as_set <<<"$line --help")"
		done
	done
}

test_the_help_is_in_one_style() {
	local command option
	for command in '' $(list_commands); do
		ioledger ${command:+"$command"} --help >help
		expect_equal "wide lines of $command" "$(awk 'length > 80' help)" ""
		expect_equal "examples too wide for man" "$(sed '1,/^Examples:/d' help | awk 'length > 70')" ""
		expect_equal "capitals in $command" "$(grep -E '^  (-[a-z],|   ) --.{21} [A-Z][a-z]' help)" ""
		while read -r option; do
			expect_contains "$command $option" "traces 0, files 0, directories 0" \
				"$(ioledger __complete -- "$command" "$option" '')"
		done < <(sed -nE 's/^  (-[a-z],|   ) (--[a-z-]+) (TRACE|FILE|DIRECTORY).*/\2/p' help)
	done
}

# With --help, the options and their values are checked, and nothing is run.
test_the_examples_use_options_that_exist() {
	local command
	cat >examples <<'END'
ioledger() { command ioledger "$1" --help "${@:2}"; }
sudo() { "$@"; }
perf() { :; }
END
	for command in $(list_commands); do
		ioledger "$command" --help | sed '1,/^Examples:/d'
	done >>examples
	page ioledger.1 | sed -n '/^EXAMPLES/,/^SEE/{/^ \{11\}/p}' >>examples
	bash -eo pipefail examples >helps
	expect_equal "examples" "$(grep -c ^Usage: helps)" "$(grep -cE '^ .*ioledger [a-z]' examples)"
}

test_mistakes_at_the_top_level() {
	expect_failure 2 "did you mean 'summary'" ioledger sumary
	expect_failure 2 "options come after one" ioledger --by path summary
	expect_failure 2 "did you mean '--help'" ioledger summary --hlep
	expect_failure 2 "--help takes no value" ioledger summary --help=by
	expect_failure 2 "an argument is missing" ioledger diff a.db
}

test_the_column_page_agrees_with_the_command() {
	local table
	page ioledger-columns.7 >shown
	for table in disk_io file_io io_wait; do
		sed -n "/^COLUMNS OF ${table^^}/,/^[A-Z]/p" shown | awk '
			/^       [a-z_]+$/ { name = $1; getline meaning; getline facts
				sub(/^ */, "", meaning); gsub(/  +/, " ", meaning); sub(/\.$/, "", meaning)
				title = aggregate = ""
				if (match(facts, /WPA: .*/)) title = substr(facts, RSTART + 5, RLENGTH - 6)
				if (match(facts, /Aggregate: [a-z]*/)) aggregate = substr(facts, RSTART + 11, RLENGTH - 11)
				print name "|" title "|" aggregate "|" meaning }' >listed
		ioledger columns --table "$table" --format json |
			jq -r '.[] | [.name, .wpa_title // "", .aggregate // "", .meaning] | join("|")' | diff - listed
	done
	make-random-trace t.db 10 2 calls waits
	for table in disk_io file_io io_wait; do
		expect_equal "SQL names of $table" "$(sed -n "/^COLUMNS OF ${table^^}/,/^[A-Z]/p" shown |
			sed -n 's/.* SQL: \([a-z_]*\).*/\1/p' | as_set)" "$(sqlite3 t.db \
			"SELECT name FROM pragma_table_info('$table') WHERE name REGEXP '_(ns|bytes)$'" | as_set)"
	done
}

# expect_choices COMMAND OPTION: those that its refusal names are offered, and all are taken.
expect_choices() {
	local value named
	named=$(ioledger "$1" "$2=qqqq" 2>&1 | sed -n 's/.*; use //; T; s/;.*//; s/, and .*//; s/ or / /; p') || true
	expect_equal "$1 $2" "$(offered "$1" "$2=" | as_set)" "$(as_set <<<"$named")"
	[[ $named ]] || fail "$1 $2 names no value"
	for value in $(offered "$1" "$2="); do
		ioledger "$1" "$2=$value" --help >/dev/null
	done
}

test_offered_values_are_those_that_are_taken() {
	local table list option value
	expect_choices summary --format
	expect_choices summary --table
	expect_choices plot --graph
	expect_choices record --stacks
	for value in --format --view --sort --group; do
		expect_choices stacks "$value"
	done
	expect_equal "explain's tables" "$(offered explain --table '' | as_set)" \
		"$(sed -n 's/^| \[.*\](#[a-z]*) |.*|\(.*\)|$/\1/p' "$ROOT/docs/explain.md" | tr -d '`' |
			cat - <(echo threads) | as_set)"
	make-random-trace t.db 10 2 calls waits
	for value in $(offered explain --table ''); do
		ioledger explain t.db --table "$value" >/dev/null
	done
	for value in $(offered stacks --metric ''); do
		ioledger stacks t.db --metric "$value" >/dev/null 2>said || expect_contains "$value" "$(cat said)" "has no $value"
	done
	expect_equal "metrics of waits" "$(offered stacks --table io_wait --metric '' | as_set)" "count culprit_size culprit_time wait_time"
	expect_equal presets "$(offered summary --preset '' | as_set)" \
		"$(ioledger presets --format tsv | tail -n +2 | cut -f 1 | as_set)"
	for table in disk_io file_io io_wait; do
		expect_equal "columns of $table" "$(offered summary --table "$table" --sort size,- | as_set)" \
			"$(ioledger columns --table "$table" --format tsv | tail -n +2 | cut -f 1 | as_set)"
		list=$(offered export --table "$table" --columns '' | paste -sd ,)
		[[ $table == io_wait ]] && option=--reason || option=--type
		ioledger export t.db --table "$table" --columns "$list" \
			"$option" "$(offered export --table "$table" "$option" '' | paste -sd ,)" >/dev/null
	done
	expect_equal "aggregates of text" "$(offered summary --columns path: | as_set)" "count distinct same"
	expect_equal "aggregates of a ratio" "$(offered summary --table file_io --columns hit_rate:)" ""
	# Loop devices come and go with other tests.
	expect_equal "block devices" "$(offered record --disk '' | sed '/^loop/d' | as_set)" \
		"$(lsblk -lbno KNAME,SIZE -a | awk '$2 > 0 && !/^loop/ { print $1 }' | sort -u | as_set)"
}

test_typing() {
	local shell
	mkdir -p directory .config/ioledger/presets
	touch one.db one.csv 'two words.db' a:b=c.db directory/deep.db other.trace .config/ioledger/presets/mine
	for shell in bash bash-completion zsh; do
		expect_typing "$shell" <<'END'
ioledger summ<TAB>x => summary|x
ioledger help expl<TAB> => help|explain
ioledger summary --form<TAB>mark<TAB>x => summary|--format|markdown|x
ioledger summary --format=js<TAB>x => summary|--format=json|x
ioledger summary --by proc<TAB>,path_t<TAB>,io_ty<TAB> => summary|--by|process,path_tree,io_type
ioledger summary --columns=count,io_ti<TAB>:std<TAB>,qd_i<TAB>:ma<TAB> => summary|--columns=count,io_time:stddev,qd_init:max
ioledger summary --format 'mark<TAB> => summary|--format|markdown
ioledger summary --sort -busy<TAB> => summary|--sort|-busy_time
ioledger summary --table file_io --type read,fd<TAB> --by cache<TAB> => summary|--table|file_io|--type|read,fdatasync|--by|cache_hit
ioledger summary --preset mi<TAB> => summary|--preset|mine
ioledger summary on<TAB>tw<TAB>di<TAB><TAB> => summary|one.db|two words.db|directory/deep.db
ioledger summary "two w<TAB> => summary|two words.db
ioledger summary two\ w<TAB> => summary|two words.db
ioledger summary a:b=<TAB> => summary|a:b=c.db
ioledger summary ot<TAB> => summary|other.trace
ioledger summary --output=one.c<TAB> => summary|--output=one.csv
ioledger summary -oone.c<TAB> => summary|-oone.csv
ioledger summary --top on<TAB> => summary|--top|on
ioledger info one.db tw<TAB> => info|one.db|tw
ioledger explain sta<TAB>on<TAB> => explain|stalls|one.db
ioledger plot --graph iops,lat<TAB> => plot|--graph|iops,latency
ioledger record --stacks=dw<TAB>--disk ./di<TAB>x => record|--stacks=dwarf|--disk|./directory/x
ioledger record --stacks --dur<TAB> => record|--stacks|--duration
ioledger record -- sha256s<TAB>one.c<TAB> => record|--|sha256sum|one.csv
ioledger nonesuch --b<TAB> => nonesuch|--b
END
		expect_equal "~ in $shell" "$(typed_into "$shell" <<<"ioledger info ~/dir$TAB$TAB")" "info|$WORK/directory/deep.db"
	done
}

# shellcheck disable=SC2016 # these are names
test_names_stay_text() {
	local shell
	mkdir -p 'a$(touch ran)' .config/ioledger/presets
	touch 'a$(touch ran)/b`touch ran`.db' 'c;touch ran;.db' "d'\"\$HOME*.db" 'g`touch ran`$x-'{1,2}.db 'h!!$x.db' \
		$'e\033]0;title\a.db' $'e\ntouch ran\n.db' \
		'.config/ioledger/presets/f$(touch ran)'
	for shell in bash bash-completion zsh; do
		expect_typing "$shell" <<'END'
ioledger info a<TAB><TAB> => info|a$(touch ran)/b`touch ran`.db
ioledger info c<TAB> => info|c;touch ran;.db
ioledger info d<TAB> => info|d'"$HOME*.db
ioledger info g<TAB>2<TAB> => info|g`touch ran`$x-2.db
ioledger info h<TAB> => info|h!!$x.db
ioledger summary --preset f<TAB> => summary|--preset|f
END
		# zsh leaves these as they are, or their quote open.
		[[ $shell == zsh ]] || expect_typing "$shell" <<'END'
ioledger info 'd<TAB> => info|d'"$HOME*.db
ioledger info "d<TAB> => info|d'"$HOME*.db
ioledger summary --by '$(touch ran)',io_ty<TAB> => summary|--by|$(touch ran),io_type
ioledger info "h<TAB> => info|h!!$x.db
END
		typed_into "$shell" <<<"ioledger info e$TAB$TAB$TAB" >/dev/null
		! grep -q $'\033]0;title' .screen || fail "a name reached the terminal in $shell"
		[[ ! -e ran ]] || fail "$shell ran a name"
	done
}
