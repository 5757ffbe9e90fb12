"""The driver for a Spark cluster. Its tasks run the same functions as the local driver's threads."""
