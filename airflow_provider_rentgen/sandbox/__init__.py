"""Real, private Postgres, Kafka and Airflow servers on loopback, for the demo and for tests."""
