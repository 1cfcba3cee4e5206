#!/bin/sh
# Stands in for cloud-init, which a command on an existing instance may wait for.
if [ "$1" != status ]; then
	echo "cloud-init: a rehearsal answers only cloud-init status. To answer this call yourself, use --stub cloud-init=FILE, or stubs in a scenario." >&2
	exit 1
fi
echo "status: done"
