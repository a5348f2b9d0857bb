"""One API and one set of pages, served by Airflow's own web server."""
