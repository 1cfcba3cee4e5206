# shellcheck shell=bash
# bash reads this before a script that stops at a failing line, which it runs with -E -e -o pipefail. It notes
# that line, and lets the script go on if a writer was only cut off by its reader, as in `yes | head -1`.
# Each 2>/dev/null keeps these lines out of what set -x prints.

# Its arguments are the commands since a writer was cut off, the exit code, and those of the pipeline. 141 is SIGPIPE's.
_commandrunner_is_harmless() {
	local IFS=' ' frame=1
	# A function that ends with such a pipeline fails in its turn. Then the only command since is this call.
	[[ ${*:2} == 141+(\ 0|\ 141)\ 0 || $* == '1 141 '* ]] && return 0
	if [[ $- == *e* ]] && ((BASH_SUBSHELL == 0)); then
		while [[ ${BASH_SOURCE[frame]-$0} != "$0" ]]; do frame=$((frame + 1)); done
		echo "${BASH_LINENO[frame - 1]}" >|"${BASH_SOURCE[0]}.line"
	fi
	return 1
}

# The EXIT trap of a shell in which no command came after that pipeline. It ends with the script's own trap.
# shellcheck disable=SC2154 # the trap sets the code
_commandrunner_end() {
	eval "set -- $(trap -p EXIT)"
	(exit "$_commandrunner_code") && :
	eval "${3-}"
	exit "$_commandrunner_code"
}

{
	# A trap can't clear a failure, so -e goes off. The next two commands each put some of this back.
	# It is no function, because a function's return would put the DEBUG trap back at once.
	# shellcheck disable=SC2016,SC2089 # it is text for eval
	_commandrunner_go_on='
		trap - SIGSYS # until it changes a trap, a subshell lists those of its parent
		_commandrunner_undo=(
			"set -B${-//[^e]/}; trap - EXIT; $(trap -p EXIT)"
			"set +T -B${-//[^T]/}; trap - DEBUG; $(trap -p DEBUG)")
		_commandrunner_since=0
		set +e -T
		trap "{ _commandrunner_code=\$((\$? == 141 ? 0 : \$?)); set +x; } 2>/dev/null; _commandrunner_end" EXIT
		trap "{ eval \"\${_commandrunner_undo[_commandrunner_since++]}\"; } 2>/dev/null" DEBUG'
	# shellcheck disable=SC2090,SC2154 # likewise, and that text sets the count
	trap '{ ! _commandrunner_is_harmless "${_commandrunner_since-}" "$?" "${PIPESTATUS[@]}" || eval "$_commandrunner_go_on"; } 2>/dev/null' ERR

	# The scripts that this one starts get only the user's own BASH_ENV.
	unset BASH_ENV
	if [[ ${COMMANDRUNNER_BASH_ENV-} ]]; then
		export BASH_ENV=$COMMANDRUNNER_BASH_ENV
		unset COMMANDRUNNER_BASH_ENV
		# shellcheck disable=SC1090
		[[ ! -e $BASH_ENV ]] || . "$BASH_ENV" 2>&1
	fi
} 2>/dev/null
