"""Internal: from a stream of sound or motion to the labels that it has over time, for a watch and for `scan`."""
