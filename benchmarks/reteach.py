"""What teaching from kept samples costs beside teaching the originals: TrashNet, from `resnet18` to `dinov2-small`."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.data import files
from edge_cl import Learner


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lessons", type=int, default=500)
    photos = files("trashnet")
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(~photos.is_test))[: parser.parse_args().lessons]
    lessons = [(photos.paths[index], str(photos.labels[index])) for index in chosen]
    with tempfile.TemporaryDirectory() as folder:
        with Learner(backbone="resnet18", keep_samples=True) as first:
            first.learn_many(lessons)
            first.reteach(Path(folder, "new.db"), backbone="dinov2-small")
        with Learner(Path(folder, "new.db")) as retaught, Learner(backbone="dinov2-small") as direct:
            direct.learn_many(lessons)
            right = []
            for index in np.flatnonzero(photos.is_test):
                photo = direct.prepare(photos.paths[index])
                right.append([each.predict(photo, False).best == photos.labels[index] for each in (retaught, direct)])
    print("Percent right: {:.1f} retaught, {:.1f} from the originals".format(*100 * np.mean(right, axis=0)))


if __name__ == "__main__":
    main()
