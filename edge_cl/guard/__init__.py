"""Internal: what stands between a lesson and the state: checks for faults, protected labels and drift."""
