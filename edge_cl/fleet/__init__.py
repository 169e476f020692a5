"""Internal: boards that share what they learn. Flower carries the messages; see docs/guides/fleet.md."""
