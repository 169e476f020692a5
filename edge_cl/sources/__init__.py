"""Internal: cameras, folders and microphones feed learners, and MQTT tells of it. See docs/watch.md."""
