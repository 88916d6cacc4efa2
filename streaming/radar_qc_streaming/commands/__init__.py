"""The commands that run, feed and steer a service."""
