"""Internal: the HTTP server. A route parses, calls a learner once and formats the result. See docs/http.md."""
