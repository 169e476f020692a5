"""Internal: measures how heads do on a stream of lessons, and reports it."""
