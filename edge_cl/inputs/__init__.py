"""Internal: bytes, files, folders and tables become checked samples."""
