"""Ordinary PySpark jobs, which know nothing of lineage. Usage: spark-submit medallion_jobs.py JOB LAKE DAY

Each reads and writes a day by its path, `.../dt=DAY`. The listener reports such a path, but not a filter on dt.
"""

import sys
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

LANDING = Path(__file__).resolve().parent / "landing"


def load_users(spark, lake, day):
    users = spark.read.csv(f"file:{LANDING}/users.csv", "user_id int, login string, country string", header=True)
    users.write.parquet(f"{lake}/bronze/users", mode="overwrite")


def load_visits(spark, lake, day):
    columns = "visit_id int, user_id int, page string, seconds int, visited_on date"
    visits = spark.read.csv(f"file:{LANDING}/visits.csv", columns, header=True)
    visits.where(F.col("visited_on") == day).write.parquet(f"{lake}/bronze/visits/dt={day}", mode="overwrite")


def enrich_visits(spark, lake, day):
    visits = spark.read.parquet(f"{lake}/bronze/visits/dt={day}")
    users = spark.read.parquet(f"{lake}/bronze/users")
    enriched = visits.join(users, "user_id").select(
        "visit_id", "user_id", F.col("login").alias("user_login"), "page", "seconds"
    )
    enriched.write.parquet(f"{lake}/silver/enriched_visits/dt={day}", mode="overwrite")


def aggregate_visits(spark, lake, day):
    enriched = spark.read.parquet(f"{lake}/silver/enriched_visits/dt={day}")
    totals = enriched.groupBy("user_login").agg(F.count("visit_id").alias("visits"), F.sum("seconds").alias("seconds"))
    totals.write.parquet(f"{lake}/gold/visits_aggregates/dt={day}", mode="overwrite")


def count_users(spark, lake, day):
    """Reads `users` but not its logins, so bad logins do not make it rerun."""
    users = spark.read.parquet(f"{lake}/bronze/users")
    counts = users.groupBy("country").agg(F.count("user_id").alias("users"))
    counts.write.parquet(f"{lake}/gold/users_by_country/dt={day}", mode="overwrite")


JOBS = {job.__name__: job for job in (load_users, load_visits, enrich_visits, aggregate_visits, count_users)}

if __name__ == "__main__":
    name, lake, day = sys.argv[1:]
    with SparkSession.builder.appName(name).getOrCreate() as session:
        JOBS[name](session, lake, day)
