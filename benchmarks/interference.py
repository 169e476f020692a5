"""Checks the interference report of `edge-cl compare` where the answer is known.

Each Office-Caltech domain is cut into two halves, and the first is copied with every label moved on by one.
The second half should help the first, and the copy should harm it.
"""

import argparse

import numpy as np

from benchmarks import data
from edge_cl.evaluation.groups import Interference, fold_changes, interference
from edge_cl.evaluation.lessons import FOLDS, Example
from edge_cl.evaluation.summary import points
from edge_cl.evaluation.trial import contenders

DOMAINS = ("amazon", "caltech", "dslr", "webcam")


def measure(domain: str, backbone: str = "dinov2-small") -> list[Interference]:
    files, x = data.files("office_caltech10"), data.embedded("office_caltech10", backbone)
    names, y = np.unique(files.labels, return_inverse=True)
    members = np.flatnonzero([path.name.startswith(domain) for path in files.paths])
    groups = {
        "first half": [Example(x[i], str(y[i])) for i in members[::2]],
        "second half": [Example(x[i], str(y[i])) for i in members[1::2]],
        "relabelled copy": [Example(x[i], str((y[i] + 1) % len(names))) for i in members[::2]],
    }
    [settings] = contenders(["fade-memory"], backbone, 512, {})
    return interference([fold_changes(settings, groups, fold) for fold in range(FOLDS)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="the smallest domain only")
    for domain in ["dslr"] if parser.parse_args().quick else DOMAINS:
        for pair in measure(domain):
            if pair.target == "first half":
                changes = f"early {points(pair.early.change):>6}   settled {points(pair.settled.change):>6}"
                print(f"{domain:9}{pair.source:17}{pair.verdict:9}{changes}", flush=True)


if __name__ == "__main__":
    main()
