#compdef autoscaler
# Completion for zsh: source <(autoscaler completion zsh)
_autoscaler() {
    local -a lines choices
    lines=("${(@f)$(${words[1]} __complete "${(@)words[2,CURRENT]}" 2>/dev/null)}")
    choices=("${(@)${(@)lines[1,-2]//:/\\:}/$'\t'/:}")
    (( $#lines > 1 )) && _describe autoscaler choices && return
    [[ $lines[-1] == :0 ]] && { compset -P '--*='; _files; }
}
if [[ $funcstack[1] == _autoscaler ]]; then
    _autoscaler "$@"
else
    compdef _autoscaler autoscaler
fi
