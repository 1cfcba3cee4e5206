#!/bin/sh
# Stands in for dnf and yum. It installs nothing, succeeds, and says so in a note.
# It aborts where the real program would ask, and notes a call that may fail.
program=${0##*/}
action=
packages=
answered=
may_erase=
while [ $# -gt 0 ]; do
	case $1 in
	--assumeyes | --assumeno | --setopt=assumeyes=[1TtYy]*) answered=yes ;;
	--allowerasing | --skip-broken) may_erase=yes ;;
	--setopt)
		shift
		case ${1-} in assumeyes=[1TtYy]*) answered=yes ;; esac
		;;
	--config | --releasever | --installroot | --enablerepo | --disablerepo | --repo | --exclude) shift ;;
	--*) ;;
	-*)
		# Short flags can be combined, up to the first that takes a value.
		flags=${1%%[cdexR]*}
		case $flags in *y*) answered=yes ;; esac
		case $1 in "$flags"?) shift ;; esac
		;;
	*) if [ -z "$action" ]; then action=$1; else packages="$packages $1"; fi ;;
	esac
	[ $# -eq 0 ] || shift
done
if [ -p /dev/stdin ] || [ -f /dev/stdin ] || grep -qs '^assumeyes *= *[1TtYy]' /etc/dnf/dnf.conf /etc/yum.conf; then
	answered=yes
fi

note() {
	printf 'note %.800s %s\n' "$(printf %s "$program${action:+ $action}$packages" | tr '\n' ' ')" "$1" >'@HOME@/control'
}

note 'did nothing: a rehearsal installs no packages, and has the programs of this computer. On AWS it needs a route to the package repositories.'

verb=$action
case $action in group | groups | module | history)
	verb=${packages# }
	verb=${verb%% *}
	;;
esac
case $verb in
*install | in | *remove | rm | *erase | update | groupupdate | up | upgrade | *-minimal | downgrade | distro-sync | swap | builddep | enable | disable | reset | undo | redo | rollback)
	if [ -z "$answered" ]; then
		note "asks before it changes anything, and a command's stdin is empty, so it aborts, as on AWS. Add -y."
		echo 'Is this ok [y/N]: Operation aborted.' >&2
		exit 1
	fi
	;;
esac
case "$action$packages " in
install*' curl '*)
	[ -n "$may_erase" ] || note 'would fail on Amazon Linux 2023, where curl conflicts with curl-minimal. Leave curl out, since the program is there, or add --allowerasing.'
	;;
esac
