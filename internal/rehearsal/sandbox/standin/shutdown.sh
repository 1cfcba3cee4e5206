#!/bin/sh
# Stands in for shutdown, poweroff, halt, reboot and systemctl. It only tells
# the machine's supervisor what was asked, and never runs the real program.
# A change to a service succeeds, with a note. A question about one fails.
control='@HOME@/control'

program=${0##*/}
action=poweroff
minutes=0
manages=
case $program in
shutdown) minutes=1 ;;
reboot) action=reboot ;;
systemctl) action= ;;
esac

for word; do
	case $program:$word in
	shutdown:-c)
		[ ! -p "$control" ] || echo "cancel 0" >"$control"
		exit 0
		;;
	shutdown:-k | *:--show | *:--help) exit 0 ;;
	*:-r | *:--reboot | systemctl:reboot) action=reboot ;;
	systemctl:start | systemctl:stop | systemctl:*restart | systemctl:*reload | systemctl:*enable | systemctl:disable | systemctl:*mask) manages=yes ;;
	systemctl:poweroff | systemctl:halt) action=poweroff ;;
	shutdown:now) minutes=0 ;;
	shutdown:+[0-9]* | shutdown:[0-9]*) minutes=${word#+} ;;
	esac
done

if [ -z "$action" ] && [ -n "$manages" ]; then
	[ ! -p "$control" ] || echo "note systemctl did nothing: a rehearsal runs no services, and assumes that each change to one succeeds." >"$control"
	exit 0
elif [ -z "$action" ]; then
	echo "systemctl: a rehearsal's machine runs no services. To answer this call yourself, use --stub systemctl=FILE, or stubs in a scenario." >&2
	exit 1
fi
case $minutes in *[!0-9]*)
	echo "shutdown: a rehearsal takes now or +MINUTES, not $minutes" >&2
	exit 1
	;;
esac

[ -p "$control" ] || exit 1
echo "$action $minutes" >"$control"
# The machine is going down, and the caller with it.
[ "$minutes" != 0 ] || exec sleep 60
