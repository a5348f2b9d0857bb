"""The census: what Airflow's own records say ran, put into the store as events wherever its events are missing."""
