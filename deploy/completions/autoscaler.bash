# Completion for bash: source <(autoscaler completion bash)
_autoscaler() {
    local line=${COMP_LINE:0:COMP_POINT} words word kept choice
    # Split by hand, as bash also breaks words at "=" and ":", and replaces only what follows.
    read -ra words <<<"$line"
    [[ $line == *' ' ]] && words+=('')
    word=${words[${#words[@]} - 1]}
    kept=${word%"$2"}
    COMPREPLY=()
    while IFS=$'\t' read -r choice _; do
        case $choice in
        :0) compopt -o default 2>/dev/null ;;
        :*) ;;
        *) COMPREPLY+=("${choice#"$kept"}") ;;
        esac
    done < <("$1" __complete "${words[@]:1}" 2>/dev/null)
    return 0
}
complete -F _autoscaler autoscaler
