# shellcheck shell=sh disable=SC2154
# The end of an existing instance's stub. It exits with 0 or 1 alone, since the SSM Agent acts on other codes.
if ! find_agent; then
	claim=/var/lib/commandrunner/$resource/$token
	if [ "$kind" != run ]; then
		echo "commandrunner-answer $token broken $reason end"
	# Only the claim makes sure that no other copy starts the job. A disk that can't take this one can take none.
	elif (set -C && umask 077 && mkdir -p "${claim%/*}" && echo unstarted >"$claim") 2>/dev/null ||
		{ [ "$cause" = full ] && [ ! -s "$claim" ]; }; then
		echo "commandrunner-answer $token unstarted $reason end"
	else
		echo "$reason" >&2
	fi
	exit 1
fi

# In the background, so that the script ends with the answer while the agent finishes the log.
answer=$("$agent" agent order "$0" &)
[ -n "$answer" ] || exit 1
printf '%s\n' "$answer"
case $answer in "commandrunner-answer $token result "* | "commandrunner-answer $token forgotten "*) exit 0 ;; esac
exit 1
