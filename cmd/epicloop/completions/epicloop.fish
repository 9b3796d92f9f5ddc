# fish completion for epicloop

function __epicloop_candidates
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l found (epicloop candidates -- $words[2..] "$word" 2>/dev/null)
    if test "$found" != :files
        string join \n -- $found
    else
        # A command that has no completions gets those of files.
        complete -C "__epicloop_files $word"
    end
end

complete -c epicloop -f -a '(__epicloop_candidates)'
