#!/bin/sh
# Stands in for the AWS CLI.
real='@REAL_AWS@'
user_base='@USER_BASE@'

[ -z "$real" ] || PYTHONUSERBASE=$user_base exec "$real" "$@"
echo "aws $1 $2: a rehearsal has no AWS account. To answer this call yourself, use --stub aws=FILE. To run it in your account, use --aws; or --network, with the AWS CLI on your PATH and its credentials passed by --env." >&2
exit 253
