"""A program that replaces one day of `mart.daily`. Its arguments are the database's URL, the job and the day."""

import sys
from contextlib import closing

import psycopg2

SOURCES = {"direct": "raw.orders", "indirect": "mart.stage"}

if __name__ == "__main__":
    url, job, day = sys.argv[1:]
    with closing(psycopg2.connect(url)) as connection, connection, connection.cursor() as cursor:
        cursor.execute("DELETE FROM mart.daily WHERE ds = %s", [day])
        cursor.execute(f"INSERT INTO mart.daily SELECT * FROM {SOURCES[job]} WHERE ds = %s", [day])
