"""Builders of the shipped DAGs. A few-line file in the DAG folder calls one to switch it on."""
