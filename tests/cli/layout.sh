# The source tree and the manual, against what the manual says of them.
# shellcheck shell=bash

test_each_directory_includes_only_from_those_listed_before_it() {
	local directories directory used earlier=' '
	# shellcheck disable=SC2016 # Markdown's own quotes
	directories=$(sed -n 's,^| `src/\([a-z]*\)/` .*,\1,p' "$ROOT/docs/architecture.md")
	expect_equal "the directories listed" "$(sort <<<"$directories")" "$(basename -a "$ROOT"/src/*/)"
	for directory in $directories; do
		earlier+="$directory "
		while read -r used; do
			[[ ! -d $ROOT/src/$used || $earlier == *" $used "* ]] || fail "src/$directory includes from src/$used"
		done < <(grep -rhoP '^#include "\K[a-z]+(?=/)' "$ROOT/src/$directory" | sort -u)
	done
}

# shellcheck disable=SC2016 # a fence, not a command
anchors_of() {
	sed -n '/^```/,/^```/d; s/^#\+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

test_the_links_of_the_manual_lead_somewhere() {
	local page link file count=0
	for page in "$ROOT"/README.md "$ROOT"/docs/*.md; do
		[[ $page != */docs/* ]] || expect_contains README.md "$(<"$ROOT/README.md")" "(docs/${page##*/})"
		! grep -E '^(<{7}|>{7}) ' "$page" || fail "$page holds a merge's markers"
		while read -r link; do
			file=${page%/*}/${link%#*}
			[[ $link != '#'* ]] || file=$page
			[[ -e $file ]] || fail "$page: there is no $link"
			[[ $link != *'#'* ]] || grep -qx -e "${link#*#}" <<<"$(anchors_of "$file")" || fail "$page: there is no $link"
			count=$((count + 1))
		done < <(grep -oP '\]\(\K(?!https?:)[^)]+' "$page" || true)
	done
	((count > 50)) || fail "only $count links were found"
}
