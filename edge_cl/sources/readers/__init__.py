"""One reader for each type of source: a generator of what it gives, which is started again whenever it fails."""
