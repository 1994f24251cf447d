# Completion for fish: autoscaler completion fish | source
function __autoscaler_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l lines ($words[1] __complete $words[2..] "$word" 2>/dev/null)
    string match -v -r '^:' -- $lines
    if test "$lines[-1]" = :0
        set -l flag (string match -r -- '^--[^=]*=' "$word")
        for path in (__fish_complete_path (string replace -r -- '^--[^=]*=' '' "$word"))
            echo "$flag$path"
        end
    end
end
complete -c autoscaler -f -a '(__autoscaler_complete)'
