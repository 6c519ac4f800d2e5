# shellcheck shell=bash
# Completion for bash, and for zsh after `autoload bashcompinit && bashcompinit`. The words come from the command's help.

_anywarp() {
  local command=${COMP_WORDS[0]} word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices=
  [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]] || return 0
  if ((COMP_CWORD == 1)) && [[ $word != -* ]]; then
    choices=$("$command" --help | sed -n '/^Subcommands:/I,$s/^  \([a-z]\+\).*/\1/p')
  elif [[ $before == @(-d|--device|--describe) ]]; then
    choices="cpu vulkan interpreter native"
  elif [[ $before == @(-e|--emit) ]]; then
    choices="ptx ir spirv llvm asm"
  elif [[ $word == -* ]]; then
    choices=$("$command" "${COMP_WORDS[@]:1:COMP_CWORD > 1}" --help 2>/dev/null | sed -n 's/^ \+\(-., *\)\?\(--[a-z]\+\).*/\2/p')
  fi
  # shellcheck disable=SC2207 # zsh has no mapfile, and no choice has a space.
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}

complete -o default -F _anywarp anywarp
