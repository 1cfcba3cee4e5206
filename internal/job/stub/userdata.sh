# shellcheck shell=bash disable=SC2154
# The end of a new instance's stub. It becomes the agent, or else reports why it can't.
find_agent && exec "$agent" agent boot "$0"

# A handle's URL is signed for no Content-Type.
put() {
	if command -v curl; then
		curl -q -gfsS --max-time 9 --retry 2 -X PUT -H Content-Type: --data-binary "$2" "$1"
	elif command -v python3; then
		python3 -Ic 'import sys, urllib.request as web
web.urlopen(web.Request(sys.argv[1], sys.argv[2].encode(), {"Content-Type": ""}, method="PUT"), timeout=9)' "$@"
	else
		wget -q --tries=3 --timeout=9 --method=PUT --header=Content-Type: --body-data="$2" -O - "$1"
	fi
}

# The handler reads the console if no signal comes, so the instance stays until the wait condition has given up.
echo "$reason"
shutdown -h +$((after_failure / 60 + 4))
for handle in "$started_url" "$result_url"; do
	put "$handle" "{\"Status\":\"FAILURE\",\"UniqueId\":\"0\",\"Reason\":\"$reason\",\"Data\":\".\"}" >/dev/null 2>&1
done
exit 0
