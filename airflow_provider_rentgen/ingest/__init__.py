"""Kafka, the inbox, files and pulled lineage, into the store."""
