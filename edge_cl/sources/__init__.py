"""Internal: cameras, folders, microphones and MQTT topics feed learners. See docs/watch.md.

    reader → feed → inbox → watch (judge, kept frames) → history, bridge

A source has one reader and one feed, however many watches use it. A watch has its own inbox, thread and learner.
"""
