#compdef epicloop

_epicloop() {
	local line
	local -a found suffix
	for line in ${(f)"$(epicloop candidates -- "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"}; do
		if [[ $line == :files ]]; then
			compset -P '--[^=]#='
			_files
			return
		fi
		[[ $line == *= ]] && suffix=(-S '')
		found+=("${line/$'\t'/:}")
	done
	_describe epicloop found $suffix
}

if [[ $funcstack[1] == _epicloop ]]; then
	_epicloop "$@"
else
	compdef _epicloop epicloop
fi
