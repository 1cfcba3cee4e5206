#!/bin/sh
# Stands in for the AWS CLI.
real='@REAL_AWS@'
user_base='@USER_BASE@'

if [ -n "$real" ]; then
	# Version 1 ignores the variable for some services. The command's own option comes later, and so wins.
	if [ -n "$AWS_ENDPOINT_URL" ] && ! env | grep -q '^AWS_ENDPOINT_URL_'; then
		set -- --endpoint-url "$AWS_ENDPOINT_URL" "$@"
	fi
	PYTHONUSERBASE=$user_base exec "$real" "$@"
fi
echo "aws $1 $2: a rehearsal has no AWS account. To answer this call yourself, use --stub aws=FILE, or stubs in a scenario. To run it in your account, use --aws; or --network, with the AWS CLI on your PATH and its credentials passed by --env." >&2
exit 253
