#!/bin/sh
# A stand-in for "claude -p --output-format stream-json". As the techlead it
# accepts what the gate allows. As the engineer it writes a file named for its
# task, after running the script $WORK/on-<task> if there is one.
prompt=$(cat)
printf '%s\n' "$prompt" >>"$WORK/prompts"
field() { printf '%s\n' "$prompt" | sed -n "s/^$1 \([A-Za-z0-9-]*\).*/\1/p" | tail -n 1; }

task=$(field 'You are the engineer\. Task')
if [ -n "$task" ]; then
	[ ! -f "$WORK/on-$task" ] || sh "$WORK/on-$task" >&2
	echo "$task" >>"$task.txt"
	reply="Wrote $task.txt."
else
	reply="\`\`\`epicloop\\nturn: $(field turn:)\\n"
	case $prompt in
	*"Accept will be refused"*) reply="${reply}verdict: fail\\nsummary: It cannot be done\\n" ;;
	*"Under review:"*) reply="${reply}verdict: accept\\nsummary: Do a part\\n" ;;
	esac
	reply="${reply}next: $(field next:)\\n\`\`\`\\nWrite the file."
fi
printf '{"type":"result","subtype":"success","is_error":false,"result":"%s"}\n' "$reply"
