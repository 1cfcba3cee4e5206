#!/bin/sh
# Stands in for Alembic and an empty database: says what it was asked, and is at the revision "orders" once upgraded.
echo "alembic $* on $PGHOST" >&2
case $1 in
upgrade) touch /tmp/upgraded ;;
current) [ ! -e /tmp/upgraded ] || echo "orders (head)" ;;
esac
