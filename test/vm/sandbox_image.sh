#!/usr/bin/env bash
# Gives the machine's Docker a small image of the machine's own programs, under the name of the sandbox's default.
set -euo pipefail

cd /
mapfile -t programs < <(dpkg -L bash dash coreutils sed grep curl procps findutils | grep -E '^(/usr)?/bin/.')
programs=("${programs[@]#/usr}")
programs=("${programs[@]/#//usr}")
mapfile -t libraries < <(ldd /usr/bin/{bash,ls,cp,expr,sed,grep,curl,ps,find} | grep -oE '/lib(64)?/[^ ]+' | sort -u)
{
	printf '%s\n' /bin /lib /lib64 /etc/passwd /etc/group /tmp "${programs[@]}" "${libraries[@]/#//usr}"
	readlink -f "${libraries[@]}"
} | sort -u | cut -c2- | tar --create --no-recursion --files-from - | docker import - amazonlinux:2023 >/dev/null
