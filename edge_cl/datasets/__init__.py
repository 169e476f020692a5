"""Internal: files, folders, archives, tables and pipes become a stream of labelled samples. Start at `paths.py`."""
