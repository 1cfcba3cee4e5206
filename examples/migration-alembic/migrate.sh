#!/bin/bash
# Migrates the database that the PG* variables name.
#   migrate.sh up         upgrades it, and prints its revision before and after
#   migrate.sh undo FILE  takes back the upgrade that printed FILE
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "$0")"

install_alembic() {
	# Just after the boot, the SSM Agent may hold rpm's lock, which fails an install.
	local tries=0
	until dnf install -y -q python3.11; do
		((++tries < 12))
		sleep 5
	done
	python3.11 -m venv /opt/alembic
	/opt/alembic/bin/pip install --quiet --requirement requirements.txt
	PATH=/opt/alembic/bin:$PATH
}

revision() {
	local current
	current=$(alembic current | cut -d' ' -f1)
	echo "${current:-base}"
}

up() {
	local before after
	before=$(revision)
	alembic upgrade head >&2
	after=$(revision)
	printf 'Before=%s\nAfter=%s\n' "$before" "$after"
}

undo() {
	local before after now
	before=$(sed -n 's/^Before=//p' "$1")
	after=$(sed -n 's/^After=//p' "$1")
	now=$(revision)
	if [[ $now == "$after" ]]; then
		alembic downgrade "$before"
	else # the upgrade gave no result, or the database has moved since
		echo "The schema stays at $now, which the undone update is not known to have made."
	fi
}

command -v alembic > /dev/null || install_alembic >&2
case ${1-} in
up) up ;;
undo) undo "$2" ;;
*)
	echo "Usage: migrate.sh up | undo FILE" >&2
	exit 2
	;;
esac
