"""Internal: the checks that each lesson passes: for an update that blows up, and for drift."""
