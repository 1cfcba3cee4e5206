"""Connects Alembic to the database that the PG* variables name."""

import logging

from alembic import context
from sqlalchemy import create_engine

logging.basicConfig(format="%(message)s")
logging.getLogger("alembic.runtime.migration").setLevel(logging.INFO)

with create_engine("postgresql+psycopg://").connect() as connection:
    context.configure(connection=connection)
    # One transaction holds all revisions, so an upgrade that fails leaves nothing to undo.
    with context.begin_transaction():
        context.run_migrations()
