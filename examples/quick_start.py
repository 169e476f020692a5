"""Teach a few sentences, ask about new ones, correct an answer, and take the correction back.

    python examples/quick_start.py ["a sentence to ask about" ...]

The first run downloads the text model.
"""

import sys

from edge_cl import Learner

LESSONS = {
    "lights": ["Turn on the lamp", "It is too dark in here", "Dim the bedroom lights"],
    "heating": ["I am freezing", "Set the thermostat to twenty degrees", "Make it warmer"],
    "music": ["Play some jazz", "Skip this song", "Turn the volume down"],
}
QUESTIONS = ["Switch off the kitchen light", "It is cold in here", "Who was the first emperor of Rome?"]

# With a path, as in Learner("home.db", backbone="minilm"), every lesson is kept on disk.
with Learner(backbone="minilm") as home:
    for label, sentences in LESSONS.items():
        for sentence in sentences:
            home.learn(sentence, label)

    for question in sys.argv[1:] or QUESTIONS:
        print(f"{question} -> {home.predict(question).label or 'not sure'}")

    answer = home.predict("Play some blues")
    home.feedback(answer.id, "evening mood")
    print("After a correction:", home.predict("Play some blues").best)
    home.undo()
    print("After undo:", home.predict("Play some blues").best)
