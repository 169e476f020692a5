"""Internal: what one learner can give another, and how that is added to a state. docs/merge.md describes it."""
