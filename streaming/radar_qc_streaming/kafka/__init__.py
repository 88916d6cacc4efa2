"""The service on Kafka: a transaction for each volume is the one commit point."""
