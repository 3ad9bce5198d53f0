# The source tree and the manual, against what the manual says of them.
# shellcheck shell=bash

test_each_folder_includes_only_from_those_listed_before_it() {
	local folders folder used earlier=' '
	# shellcheck disable=SC2016 # Markdown's own quotes
	folders=$(sed -n 's,^| `src/\([a-z]*\)/` .*,\1,p' "$ROOT/docs/architecture.md")
	expect_equal "the folders listed" "$(sort <<<"$folders")" "$(basename -a "$ROOT"/src/*/)"
	for folder in $folders; do
		earlier+="$folder "
		while read -r used; do
			[[ ! -d $ROOT/src/$used || $earlier == *" $used "* ]] || fail "src/$folder includes from src/$used"
		done < <(grep -rhoP '^#include "\K[a-z]+(?=/)' "$ROOT/src/$folder" | sort -u)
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
