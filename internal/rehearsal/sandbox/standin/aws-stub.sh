#!/bin/sh
# Runs the user's stub for aws on a machine that has no role, and notes a call that would find no credentials.
case " $* " in
*' --no-sign-request '* | *' --version '* | *' --profile'* | ' configure '*) ;;
*)
	[ -n "$AWS_ACCESS_KEY_ID$AWS_PROFILE" ] || [ ! -w '@HOME@/control' ] ||
		echo 'note the command calls aws and has no Role, so on AWS it would find no credentials. Give it a Role, or its existing instance a profile.' >'@HOME@/control'
	;;
esac
exec '@HOME@/wrapped/aws' "$@"
