# Bash completion for the sdt commands: flags, actions, and the marker names of the target, which
# may stand anywhere on the line.

# Prints the markers and switches of the file, command or process that the words name.
_sdt_probe_names() {
  local word previous='' target=()
  for word in "$@"; do
    if [[ $previous == -p || $previous == --pid ]]; then
      target=(-p "$word")
    elif [[ $previous == -- ]]; then
      target=(-- "$(type -P -- "$word")")
      break
    elif [[ $previous != -o && -f $word && -x $word || $word == *.so* && -f $word ]]; then
      target=(-- "$word")
    fi
    previous=$word
  done
  ((${#target[@]} > 0)) || return 0
  # Names come from a file, so only those with nothing special to the shell are offered.
  sdt-list "${target[@]}" 2>/dev/null |
    sed -n 's/^ *{"provider": "\([[:alnum:]_.-]*\)", "name": "\([[:alnum:]_.-]*\)".*/\1:\2/p' | sort -u
}

_sdt_complete() {
  local command=$1 before=${COMP_LINE:0:COMP_POINT} words typed choices
  # COMP_WORDS is split at colons too, so the line is split anew.
  read -ra words <<<"$COMP_LINE"
  local current=${before##*[[:space:]]}
  read -ra typed <<<"${before%"$current"}"
  current=${current#[\"\']}

  case ${typed[-1]} in
    -e | --probe | --latency) choices=$(_sdt_probe_names "${words[@]:1}") ;;
    -p | --pid) choices=$(cd /proc && echo [0-9]*) ;;
    --engine) choices='auto kernel inprocess' ;;
    *)
      if [[ $current == -* ]]; then
        choices=$("$command" --help | grep -oE '^  (-., )?-[[:alnum:]-]+' | tr -d ,)
      elif [[ $command == *sdt-toggle ]]; then
        choices='on off status'
      elif [[ $command == *sdt-edition && ${#typed[@]} == 1 ]]; then
        choices='twin build list apply run'
      fi
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "${choices-}" -- "$current")
  # Readline replaces only what follows the last colon, unless a quote is open.
  if [[ $current == *:* && $COMP_WORDBREAKS == *:* && ${before##*[[:space:]]} != [\"\']* ]]; then
    COMPREPLY=("${COMPREPLY[@]#"${current%:*}:"}")
  fi
}

complete -o default -F _sdt_complete sdt-list sdt-attach sdt-toggle sdt-trace sdt-edition sdt-dtrace
