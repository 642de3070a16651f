"""Kafka as a source: the client, the reading of messages, and the files made of them."""
