"""Postgres: schema, migrations, partitions, batch writes and queries."""
