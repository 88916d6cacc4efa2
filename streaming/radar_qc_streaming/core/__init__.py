"""What the folder service and the Kafka service share."""
