"""The service on a folder, and replay: a SQLite journal in the state folder is the one commit point."""
