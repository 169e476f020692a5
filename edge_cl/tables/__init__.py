"""Internal: text as people and loggers save it becomes records. Start at `reader.py`."""
