# bash completion for epicloop

_epicloop() {
	local line words=() word
	# bash makes three words of --flag=value.
	for word in "${COMP_WORDS[@]:1:COMP_CWORD}"; do
		[[ $word == = ]] || words+=("$word")
	done
	[[ ${COMP_WORDS[COMP_CWORD]} == = ]] && words+=("")
	COMPREPLY=()
	while IFS= read -r line; do
		[[ $line == :files ]] && return
		COMPREPLY+=("${line%%$'\t'*}")
	done < <(epicloop candidates -- "${words[@]}" 2>/dev/null)
	compopt +o default 2>/dev/null
	[[ ${COMPREPLY[0]-} == *= ]] && compopt -o nospace 2>/dev/null
	return 0
}

complete -o default -F _epicloop epicloop
