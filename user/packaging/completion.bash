# Completes wiresum's commands and options from its own --help.
# shellcheck shell=bash

_wiresum() {
	local typed=${COMP_WORDS[COMP_CWORD]} command=("${COMP_WORDS[0]}") words
	COMPREPLY=()
	[[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]] || return 0
	((COMP_CWORD < 2)) || command+=("${COMP_WORDS[1]}")
	[[ ! ${COMP_WORDS[1]} =~ ^(testbed|route)$ ]] || ((COMP_CWORD < 3)) || command+=("${COMP_WORDS[2]}")
	[[ ! ${COMP_WORDS[*]:1:2} =~ ^sim\ (slots|routes|hosts|edge)$ ]] || ((COMP_CWORD < 3)) || command+=("${COMP_WORDS[2]}")

	if [[ $typed == -* ]]; then
		words=$("${command[@]}" --help 2>/dev/null | grep -oE -- '--[a-z][a-z0-9-]+' | sort -u)
	elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == -* ]]; then
		return 0
	elif [[ ${command[*]:1} =~ ^(|testbed|route)$ ]]; then
		words=$("${command[@]}" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }')
	elif [[ ${command[*]:1} == agent ]]; then
		words=$(ls /sys/class/net)
	elif [[ ${command[*]:1} == "testbed up" || ${command[*]:1} == sim ]]; then
		words="router sidecar lan leaf-spine edge"
		[[ ${command[1]} != sim ]] || words+=" slots routes hosts"
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}

complete -o default -F _wiresum wiresum
