"""Rank a feed: vote after a restart, with likes alone, and then change your mind.

    python examples/feed.py [HEADLINES.txt]

With a file of one headline a line, you do the voting. The first run downloads the text model.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from edge_cl import Learner

# Invented headlines.
NEWS = {
    "money": [
        "Central bank raises interest rates again",
        "Stock markets fall on inflation fears",
        "Mortgage rates reach a ten-year high",
        "Investors move savings from shares to bonds",
        "Banks expect inflation to ease next year",
    ],
    "football": [
        "Late goal wins the football cup final",
        "Striker signs for the league champions",
        "Goalkeeper saves two penalties in the derby",
        "Football club sacks its manager after five defeats",
        "Injured midfielder to miss the cup match",
    ],
    "cooking": [
        "A simple recipe for sourdough bread",
        "Five quick pasta dinners to cook tonight",
        "How to bake a moist chocolate cake",
        "A warming lentil soup recipe for winter",
        "The secret to baking crisp pizza at home",
    ],
    "space": [
        "Telescope finds water on a distant planet",
        "Rocket carries four astronauts into orbit",
        "Astronomers spot a planet with two suns",
        "Spacecraft lands on the far side of the Moon",
        "Astronauts repair the orbiting space telescope",
    ],
}


def story(path: Path) -> None:
    topics = {headline: topic for topic, headlines in NEWS.items() for headline in headlines}
    first = [headline for headlines in NEWS.values() for headline in headlines[:3]]
    later = [headline for headlines in NEWS.values() for headline in headlines[3:]]

    with Learner(path, backbone="minilm", task="rank") as feed:
        ids = {first[item.index]: item.id for item in feed.rank(first)}

    # The ids outlive the process, so votes may come hours later.
    with Learner(path) as feed:
        for headline in NEWS["space"][:3]:
            feed.feedback(ids[headline], True)
        best = later[feed.rank(later)[0].index]
        print(f"After liking space: [{topics[best]}] {best}")

        for headline in NEWS["space"][:3] + NEWS["cooking"][:3]:
            feed.feedback(ids[headline], topics[headline] == "cooking")
        best = later[feed.rank(later)[0].index]
        print(f"After a change of taste: [{topics[best]}] {best}")


def vote(headlines: list[str]) -> None:
    with Learner(backbone="minilm", task="rank") as feed:
        while headlines:
            item = feed.rank(headlines[:200])[0]
            reply = input(f"{headlines.pop(item.index)}\n  like it? y, n, Enter to skip, q to stop: ").strip().lower()
            if reply == "q":
                break
            if reply in ("y", "n"):
                feed.feedback(item.id, reply == "y")


if sys.argv[1:]:
    vote([line for line in Path(sys.argv[1]).read_text(encoding="utf-8-sig").splitlines() if line.strip()])
else:
    with TemporaryDirectory() as folder:
        story(Path(folder, "feed.db"))
