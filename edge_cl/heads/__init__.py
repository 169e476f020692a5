"""Internal: the mathematics. `registry` names the heads, and `base` says what each offers."""
