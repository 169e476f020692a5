"""One profile a board. See docs/devices.md."""
