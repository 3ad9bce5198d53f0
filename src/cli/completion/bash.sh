# bash completion for ioledger. It works with or without the bash-completion package.
# Nothing that was typed, and no file's name, is ever expanded or evaluated.
# shellcheck shell=bash

# Sets `words` to the line up to the cursor, without its quoting, `quote` to the quote that is open,
# and `kept` to the start of the last word, which readline will not replace. COMP_WORDS is no use:
# it keeps the quoting, and is also cut at = and :.
_ioledger_split() {
	local line=${COMP_LINE:0:COMP_POINT} word='' began='' unquoted_kept='' i c
	for ((i = 0; i < ${#line}; i++)); do
		c=${line:i:1}
		if [[ $c == "$quote" ]]; then
			quote='' kept=$unquoted_kept
		elif [[ $c == \\ && (! $quote || ($quote == \" && ${line:i+1:1} == [\$\`\"\\])) ]]; then
			i=$((i + 1))
			word+=${line:i:1}
		elif [[ $quote ]]; then
			word+=$c
		elif [[ $c == [\'\"] ]]; then
			quote=$c unquoted_kept=$kept kept=$word
		elif [[ $c == [[:space:]\<\>] ]]; then
			[[ ! $began ]] || words+=("$word")
			[[ $c == [[:space:]] ]] || words+=('>')
			word='' began='' kept=''
			continue
		else
			[[ $COMP_WORDBREAKS != *"$c"* ]] || kept=$word${c#[@\$]}
			word+=$c
		fi
		began=1
	done
	words+=("$word")
}

# Quotes `reply`. With -o filenames, bash would leave $ and ` bare in a prefix that names share.
_ioledger_quote() {
	local c i special='\ !"#$&()*;<>?[]^`{|}~'\'
	[[ $reply == *[^[:alnum:]_./,:=-]* ]] || return 0
	if [[ $quote == \' ]]; then
		c="'\\''"
		reply=${reply//\'/"$c"}
		return
	fi
	[[ ! $quote ]] || special='\"$`'
	for ((i = 0; i < ${#special}; i++)); do
		c=\\${special:i:1}
		reply=${reply//"${c:1}"/"$c"}
	done
	[[ ! $quote ]] || reply=${reply//!/\"\'!\'\"}
	[[ $quote || $reply != '\~/'* ]] || reply=${reply:1}
}

# _ioledger_files KIND TYPED: adds to `matches`. A trace ends in .db, unless nothing else fits.
_ioledger_files() {
	local start=$2 home='' path name others=()
	[[ $start != \~/* ]] || home=$HOME start=${start#\~}
	# In a subshell, for the sake of the user's options. No name that is printed has a newline.
	while IFS= read -r path; do
		name=${home:+\~}${path#"$home"}
		if [[ -d $path ]]; then
			matches+=("$name/")
		elif [[ $1 == files || ($1 == traces && $path == *.db) ]]; then
			matches+=("$name")
		elif [[ $1 == traces ]]; then
			others+=("$name")
		fi
	done < <(
		set +f
		shopt -s nullglob
		shopt -u failglob
		for path in "$home$start"*; do
			[[ $path == *[[:cntrl:]]* ]] || printf '%s\n' "$path"
		done
	)
	((${#matches[@]})) || matches=("${others[@]}")
	[[ ${matches[0]-} != */ ]] || compopt -o nospace
	# A path that begins with a variable is left to bash.
	[[ $start != \$[A-Za-z_]* ]] || compopt -o default
}

_ioledger_command() {
	local i=0
	while [[ ${COMP_WORDS[i]--} != -- ]] && ((i < COMP_CWORD)); do
		i=$((i + 1))
	done
	if declare -F _command_offset >/dev/null; then
		_command_offset $((i + 1))
	elif ((COMP_CWORD == i + 1)) && [[ $word != */* ]]; then
		mapfile -t matches < <(compgen -c -- "$word")
	else
		_ioledger_files files "$word"
	fi
}

_ioledger() {
	local words=() quote='' kept='' matches=() kind=files skip=0 reply
	COMPREPLY=()
	_ioledger_split
	((${#words[@]} > 1)) || return 0
	local word=${words[-1]} program=${words[0]}
	[[ $program != \~/* ]] || program=$HOME${program#\~}
	[[ ${words[-2]} == '>' ]] || {
		IFS=' ' read -r kind skip
		[[ $skip =~ ^[0-9]+$ ]] || return 0
		while IFS=$'\t' read -r reply _; do
			[[ $reply != "${word:skip}"* ]] || matches+=("$reply")
		done
	} < <(command "$program" __complete -- "${words[@]:1}" 2>/dev/null)
	case $kind in
	list) compopt -o nospace ;;
	files | traces | directories) _ioledger_files "$kind" "${word:skip}" ;;
	command) _ioledger_command ;;
	esac
	local typed=${word:skip}
	for reply in "${matches[@]}"; do
		if [[ ${COMP_TYPE-} == 63 ]]; then
			# They are only listed, so the directory or the items before them are left out.
			reply=${reply#"${typed%"${typed##*/}"}"}
		else
			reply=${word:0:skip}$reply
			reply=${reply:${#kept}}
			_ioledger_quote
		fi
		COMPREPLY+=("$reply")
	done
}

complete -F _ioledger ioledger
