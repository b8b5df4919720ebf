# Bash completion for rankscope. Commands and flags come from --help, so they are always its own.

_rankscope() {
    local word=${COMP_WORDS[COMP_CWORD]} words
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        words="--help --version $("$1" --help 2>/dev/null | sed -En 's/^  ([a-z]+)  .*/\1/p')"
    elif [[ $word == -* ]]; then
        words=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]*' | sort -u)
    else
        return
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _rankscope rankscope
