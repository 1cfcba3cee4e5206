# shellcheck shell=sh disable=SC2154
# The end of an existing instance's stub. It exits with 0 or 1 alone, since the SSM Agent acts on other codes.
claim=/var/lib/commandrunner/$resource/$token
if ! find_agent; then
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
# To a run, "broken" means that nothing started. That can't be said if an earlier copy has left its claim.
case $kind$answer in "runcommandrunner-answer $token broken "*) [ ! -s "$claim" ] || exec >&2 ;; esac
printf '%s\n' "$answer"
case $answer in "commandrunner-answer $token result "* | "commandrunner-answer $token forgotten "*) exit 0 ;; esac
exit 1
