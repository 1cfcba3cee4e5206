# shellcheck shell=sh disable=SC2154,SC2034
# The part of the stub that finds the agent, or else fetches it. It needs coreutils, sed and gzip.
PATH=$PATH:/usr/local/bin:/usr/bin:/bin

# get prints the body of an answer, even of a refusal.
get() {
	if command -v curl >/dev/null; then
		curl -q -gsS --connect-timeout 5 --speed-time 20 --speed-limit 999 "$1"
	elif command -v python3 >/dev/null; then
		python3 -Ic 'import sys, urllib.request as web
try: answer = web.urlopen(sys.argv[1], timeout=20)
except web.HTTPError as refusal: answer = refusal
sys.stdout.buffer.write(answer.read())' "$1"
	elif command -v wget >/dev/null; then # last, since BusyBox's lacks these options
		wget -nv --tries=1 --connect-timeout=5 --read-timeout=20 --content-on-error -O - "$1"
	else
		echo "no curl, wget or python3" >&2
	fi
}

# download leaves the agent in the folder $work, or else sets problem and cause.
download() {
	problem=$({ get "$url$session" | cat >"$work/gz"; } 2>&1)
	if [ "$(sha256sum <"$work/gz")" != "$sha256  -" ]; then
		refusal=$(head -c 2000 "$work/gz" | sed -n 's|.*<Code>\(.*\)</Code><Message>\([^<]*\).*|(\1) \2|p')
		problem=${refusal:-${problem:-the download does not have the SHA-256 that it should}}
		cause=unreachable
		[ -n "$refusal" ] || [ ! -s "$work/gz" ] || cause=damaged
	elif problem=$(gzip -dc "$work/gz" 2>&1 >"$work/commandrunner") && chmod 700 "$work/commandrunner" &&
		problem=$("$work/commandrunner" agent check 2>&1); then
		return
	else
		cause=unrunnable
	fi
	case $problem in
	*"No space left"* | *"quota exceeded"*) cause=full ;;
	"("*"has expired"*) cause=expired ;;
	"(AccessDenied"* | "(Signature"* | "(Invalid"*) cause=denied ;;
	"(NoSuch"*) cause=missing ;;
	"no curl"*) cause=no-downloader ;;
	esac
	return 1
}

# install_in gives the agent its name in that folder only once it is whole, and has been seen to run there.
install_in() {
	agent=$1/agent.$sha256/commandrunner
	if ! work=$(umask 077 && mkdir -p "$1" 2>&1 && mktemp -d "$1/agent.XXXXXX" 2>&1); then
		problem=$work cause=full
		return 1
	fi
	last_try=$(($(date +%s) + patience))
	until download; do
		case $cause in unreachable | damaged) [ "$(date +%s)" -lt "$last_try" ] && sleep 2 && continue ;; esac
		rm -rf "$work"
		return 1
	done
	sync "$work/commandrunner"
	problem=$(mkdir -p "${agent%/*}" 2>&1 && mv -f "$work/commandrunner" "$agent" 2>&1) || cause=full
	rm -rf "$work"
	[ -x "$agent" ]
}

# find_agent sets agent, or else reason. The second folder is for a /var that is mounted noexec.
find_agent() {
	case $(uname -m) in
	x86_64) url=$amd64_url sha256=$amd64_sha256 ;;
	aarch64) url=$arm64_url sha256=$arm64_sha256 ;;
	*) url='' sha256=none ;;
	esac
	for home in /var/lib/commandrunner /.commandrunner; do
		agent=$home/agent.$sha256/commandrunner
		[ ! -x "$agent" ] || return 0
	done
	if [ -z "$url" ]; then
		problem="the provider has no agent for $(uname -m)" cause=unrunnable
	elif install_in /var/lib/commandrunner || { [ "$cause" = unrunnable ] && install_in /.commandrunner; }; then
		return 0
	fi
	# The words go into JSON and into bash's quotes. They must not hold the query of a URL.
	problem=$(printf '%s\n' "$problem" | tail -n 1 | sed 's/?[^ ]*//g' | tr -cd ' (-;=@-Z_a-z' | cut -c -600)
	host=${url#*//}
	reason="commandrunner: agent unavailable, cause $cause: \$'${host:+${host%%/*}: }$problem'"
	return 1
}

