# Types into a real shell, on a terminal, with the completion scripts loaded.
# shellcheck shell=bash

# In the lines given to typed_into, these complete, and insert every candidate.
# shellcheck disable=SC2034
TAB=$'\t' ALL=$'\030a'

# In the shell, ioledger is a function that logs its arguments. Completion calls the program.
write_startup_files() {
	local logger="ioledger() { printf '%s|' \"\$@\" && echo; } >>'$WORK/.typed'"
	cat >"$WORK/.bash" <<END
$logger
bind '"\C-xa": insert-completions'
source '$ROOT/src/cli/completion/bash.sh'
END
	cat /dev/stdin "$WORK/.bash" <<<'source /usr/share/bash-completion/bash_completion || exit' \
		>"$WORK/.bash-completion"
	cat >"$WORK/.zshrc" <<END
$logger
fpath=('$ROOT/src/cli/completion' \$fpath)
autoload -U compinit && compinit -u -d '$WORK/.zcompdump'
zstyle ':completion:*' list-grouped false
insert_all() { _main_complete; compstate[insert]=all; }
zle -C insert-all complete-word insert_all
bindkey -e
bindkey '^Xa' insert-all
END
}

# typed_into bash|bash-completion|zsh <LINES: prints the arguments that each line ended up with.
# What the terminal showed is left in $WORK/.screen.
typed_into() {
	local shell="bash --noprofile --rcfile '$WORK/.$1' -i"
	[[ $1 != zsh ]] || shell='zsh -d -i'
	write_startup_files
	: >"$WORK/.typed"
	cat - <(echo 'exit 0') | HOME=$WORK ZDOTDIR=$WORK XDG_CONFIG_HOME='' INPUTRC=/dev/null TERM=xterm \
		timeout 120 script -qec "$shell" /dev/null >"$WORK/.screen" ||
		fail "$1 failed: $(tail -c 1000 "$WORK/.screen" | cat -v)"
	sed 's/|$//' "$WORK/.typed"
}

# expect_typing SHELL <<EOF: each line is 'KEYS => ARGUMENT|...', and <TAB> is that key.
expect_typing() {
	local cases
	cases=$(cat)
	sed "s/ => .*//; s/<TAB>/$TAB/g" <<<"$cases" | typed_into "$1" >"$WORK/.results"
	awk -F ' => ' -v results="$WORK/.results" '{ $2 = ""; getline $2 <results; print $1 FS $2 }' <<<"$cases" |
		diff <(printf '%s\n' "$cases") - >&2 || fail "$1 completed otherwise"
}
