"""What watching costs, and how well it does: `python -m benchmarks.watching [JOB] [--quick]`.

A job runs `edge-cl serve` against a snapshot camera on loopback. Processor time is the whole server's, for fetching,
decoding, judging and waiting, and is set against embedding one picture with the same backbone in the same run.
"""

import argparse
import csv
import itertools
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from benchmarks.data import DATA, files
from edge_cl import Learner
from edge_cl.backbones.model import ModelBackbone
from edge_cl.devices import load_profile
from edge_cl.home import Home
from edge_cl.regions import WHOLE

NOISE = 3.0


class Camera(ThreadingHTTPServer):
    """Serves its frames in turn, and counts the fetches."""

    daemon_threads = True

    def __init__(self, frame: bytes) -> None:
        camera, self.frames, self.fetches = self, itertools.repeat(frame), 0

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            wbufsize = 2**21

            def do_GET(self) -> None:
                camera.fetches += 1
                frame = next(camera.frames)
                self.send_response_only(200)
                self.send_header("Content-Length", str(len(frame)))
                self.end_headers()
                self.wfile.write(frame)

        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Watched:
    """A server with one watch, and its camera."""

    def __init__(self, camera: Camera, process: subprocess.Popen[bytes], http: httpx.Client, device: str) -> None:
        self.camera, self._process, self._http, self._device = camera, process, http, device

    def get(self, path: str = "") -> Any:
        return self._http.get(f"/v1/watches/scene{path}").raise_for_status().json()

    def post(self, path: str, **arguments: object) -> Any:
        return self._http.post(f"/v1/watches/scene{path}", json=arguments).raise_for_status().json()

    def show(self, frame: bytes, frames: int = 1) -> Any:
        """Give the watch's state once it has seen the frame that many times."""
        self.camera.frames = itertools.repeat(frame)
        target = self.camera.fetches + frames
        while ((state := self.get())["frame"] or 0) < target:
            time.sleep(0.05)
        return state

    def cost(self, frames: list[bytes], count: int) -> float:
        """The server's processor seconds a frame, while the camera shows these in turn."""
        self.camera.frames = itertools.cycle(frames)
        self._await_fetch(self.camera.fetches + 1)  # A frame is fetched once the one before has been judged.
        began, fetched = self._seconds(), self.camera.fetches
        self._await_fetch(fetched + count)
        return (self._seconds() - began) / (self.camera.fetches - fetched)

    def report_cost(self, frame: bytes, count: int) -> None:
        """Show one scene with fresh sensor noise in each frame, so that no two files in a row are alike."""
        frames = noisy(frame, 8)
        self.show(frames[0], 2)
        cost = self.cost(frames, count)
        peak = int(Path(f"/proc/{self._process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
        backbone = load_profile(self._device).backbone_for("picture")
        with Learner(backbone=backbone, device=self._device) as learner:
            learner.embed(frame)
            began = time.process_time()
            for one in frames * 2:
                learner.embed(one)
            embedding = (time.process_time() - began) / len(frames * 2)
        print(f"An unchanged frame: {1000 * cost:.1f} ms. Embedding it with {backbone}: {1000 * embedding:.1f} ms.")
        print(f"Ratio: {cost / embedding:.2f}. The server's peak memory: {peak:.0f} MiB.")

    def _await_fetch(self, number: int) -> None:
        while self.camera.fetches < number:
            time.sleep(0.005)

    def _seconds(self) -> float:
        ticks = Path(f"/proc/{self._process.pid}/stat").read_text().split()[13:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


@contextmanager
def watched(first: bytes, device: str, keys: str = "") -> Iterator[Watched]:
    with tempfile.TemporaryDirectory() as home, Camera(first) as camera:
        config = Path(home, "watch.toml")
        config.write_text(f"[watch.scene]\nsource = 'http://127.0.0.1:{camera.server_port}/'\n{keys}")
        options = ["--port", "0", "--home", home, "--device", device, "--watch", str(config)]
        with subprocess.Popen(
            [sys.executable, "-m", "edge_cl.cli", "serve", *options], stdout=subprocess.DEVNULL
        ) as server:
            try:
                while not (running := Home(home).server()) and server.poll() is None:
                    time.sleep(0.1)
                assert running, "the server did not start"
                with httpx.Client(base_url=running.url, trust_env=False, timeout=600) as http:
                    yield Watched(camera, server, http, device)
            finally:
                server.terminate()
        camera.shutdown()


def noisy(frame: bytes, count: int) -> list[bytes]:
    scene, generator = np.asarray(Image.open(BytesIO(frame)), float), np.random.default_rng(0)
    pixels = ((scene + generator.normal(0, NOISE, scene.shape)).clip(0, 255).astype(np.uint8) for _ in range(count))
    return [_jpeg(Image.fromarray(one)) for one in pixels]


def _jpeg(image: Image.Image) -> bytes:
    image.save(file := BytesIO(), "JPEG", quality=80)
    return file.getvalue()


def still(options: argparse.Namespace) -> None:
    """One photo, with no crop."""
    size = tuple(map(int, options.size.split("x")))
    frames = [_jpeg(Image.open(path).resize(size)) for path in files("trashnet").paths[::2000]]
    with watched(frames[0], options.device) as watch:
        for label, frame in zip("ab", frames, strict=True):
            watch.show(frame)
            watch.post("/learn", label=label)
        # Long enough to include the look at an unchanged scene that a watch takes once a minute.
        watch.report_cost(frames[0], 4 if options.quick else 130)


class CarPark:
    """PKLot's frames by name, its 40 spaces as regions, and the label of each (frame, space)."""

    def __init__(self) -> None:
        self.frames = {path.stem: path.read_bytes() for path in sorted((DATA / "pklot/frames").iterdir())}
        boxes, labels = ((DATA / "pklot" / name).read_text().splitlines()[1:] for name in ("boxes.csv", "labels.csv"))
        self.first = min(self.frames)
        size = Image.open(BytesIO(self.frames[self.first])).size * 2
        self.regions = {name: (np.array(box, int) / size).tolist() for name, *box in csv.reader(boxes)}
        self.truth = {(frame, space): label for frame, space, label in csv.reader(labels)}
        self.later = [name for name in self.frames if name[:10] != self.first[:10]]

    def lessons(self, seed: int) -> list[tuple[str, str]]:
        """Ten (frame, space) of each state, drawn from the first day."""
        early = [key for key in self.truth if key[0] not in self.later]
        shuffled = [early[index] for index in np.random.default_rng(seed).permutation(len(early))]
        states = set(self.truth.values())
        return sorted(key for state in states for key in [key for key in shuffled if self.truth[key] == state][:10])

    def score(self, labels: dict[tuple[str, str], Any]) -> tuple[float, float]:
        """The percentages of right and of wrong labels."""
        right = sum(label == self.truth[key] for key, label in labels.items())
        given = sum(label is not None for label in labels.values())
        return 100 * right / len(labels), 100 * (given - right) / len(labels)


def parking(options: argparse.Namespace) -> None:
    """The car park through a watch: taught on the first day, and asked on the later ones."""
    park = CarPark()
    later = park.later[: 2 if options.quick else None]
    regions = "".join(f"{name} = {box}\n" for name, box in park.regions.items())
    with watched(park.frames[park.first], options.device, f"debounce = 0\n[watch.scene.regions]\n{regions}") as watch:
        for name, keys in itertools.groupby(park.lessons(options.seed), key=lambda key: key[0]):
            watch.show(park.frames[name])
            for key in keys:
                watch.post("/learn", label=park.truth[key], region=key[1])
        shown = {name: watch.show(park.frames[name])["regions"] for name in later}
        labels = {(name, region["name"]): region["label"] for name in later for region in shown[name]}
        print("{} labels on the later days: {:.1f}% right, {:.1f}% wrong.".format(len(labels), *park.score(labels)))
        print(f"{watch.get()['frame']} frames from {watch.camera.fetches} fetches.")
        watch.report_cost(park.frames[later[-1]], 4 if options.quick else 130)


def changing(regions: int, device: str = "pi-4", quick: bool = False) -> tuple[float, float]:
    """Processor milliseconds for a frame in which that many of the car park's spaces are all judged anew.

    The first figure is the whole server's, and the second that of running the bare graph once for each space.
    """
    park = CarPark()
    boxes = dict(itertools.islice(park.regions.items(), regions))
    keys = "fps = 60\nchange = 0\n[watch.scene.regions]\n" + "".join(f"{name} = {box}\n" for name, box in boxes.items())
    count = max(2, (20 if quick else 400) // regions)
    with watched(park.frames[park.first], device, keys) as watch:
        for name, lessons in itertools.groupby(park.lessons(0), key=lambda key: key[0]):
            watch.show(park.frames[name])
            for key in lessons:
                space = key[1] if key[1] in boxes else next(iter(boxes))
                watch.post("/learn", label=park.truth[name, space], region=space)
        cost = watch.cost([park.frames[name] for name in park.later], count)
    with Learner(backbone=load_profile(device).backbone_for("picture"), device=device) as learner:
        assert isinstance(learner.backbone, ModelBackbone)
        encoder = learner.backbone.encoder()
        pixels = encoder.preprocessing.read(park.frames[park.first])
        encoder.run(pixels)
        began = time.process_time()
        for _ in range(count * regions):
            encoder.run(pixels)
        return 1000 * cost, 1000 * (time.process_time() - began) / count


def busy(options: argparse.Namespace) -> None:
    """A watch of 1 and of 40 regions, all of which are judged in every frame."""
    for regions in 1, 40:
        cost, graph = changing(regions, options.device, options.quick)
        print(f"{regions} regions: {cost:.1f} ms a frame, {cost / graph:.2f} times the bare graph's {graph:.1f} ms.")


def draws(options: argparse.Namespace) -> None:
    """How much the car park's result depends on which lessons are drawn. It needs no server."""
    park, scores = CarPark(), []
    settings: dict[str, Any] = {"device": options.device, "regions": park.regions}
    backbone = load_profile(options.device).backbone_for("picture")
    with Learner(backbone=backbone, **settings) as learner:
        embedded = {
            (name, str(part.region)): part._replace(sample=None)
            for name, frame in park.frames.items()
            for part in learner.prepare_parts(frame, list(park.regions))
        }
        strangers = [learner.prepare(path, WHOLE) for path in files("office_caltech10").paths[::20]]
    for seed in range(2 if options.quick else 16):
        with Learner(backbone=backbone, **settings) as learner:
            for key in park.lessons(seed):
                learner.learn(embedded[key], park.truth[key], region=key[1])
            later = (key for key in park.truth if key[0] in park.later)
            labels = {key: learner.predict(embedded[key], False, region=key[1]).label for key in later}
            passed = [learner.predict(one, False, region=WHOLE).label is not None for one in strangers]
            scores.append((*park.score(labels), 100 * np.mean(passed)))
    print(f"{sum(right >= 88 and wrong <= 4 for right, wrong, _ in scores)} draws are 88% right and at most 4% wrong.")
    for name, values in zip(("Right", "Wrong", "Office photos given a label"), np.transpose(scores), strict=True):
        print(f"{name}: {values.mean():.1f}% on average, from {values.min():.1f} to {values.max():.1f}.")


def garage(options: argparse.Namespace) -> None:
    """A garage door with no crop: three daylight frames a state are taught, and then all are played in their order."""
    paths = sorted((DATA / "garage").glob("*/*.jpg"), key=lambda path: path.name)
    by_day = [path for path in paths if np.asarray(Image.open(path)).mean() > 70]
    shuffled = [by_day[index] for index in np.random.default_rng(options.seed).permutation(len(by_day))]
    taught = [
        path for state in ("closed", "open") for path in [one for one in shuffled if one.parent.name == state][:3]
    ]
    paths = paths[: 4 if options.quick else None]
    with watched(taught[0].read_bytes(), options.device, "fps = 10\ndebounce = 0.1\n") as watch:
        for path in taught:
            watch.show(path.read_bytes())
            watch.post("/learn", label=path.parent.name)
        watch.show(taught[0].read_bytes(), 4)
        began = time.time()
        labels = [watch.show(path.read_bytes(), 4)["label"] for path in paths]
        spans, crop = watch.get(f"/history?since={began}")["spans"], watch.get()["suggested_crop"]
    truth = [path.parent.name for path in paths]
    openings = sum(label == "open" for label, _ in itertools.groupby(truth))
    missed = {path.stem: label for path, label in zip(paths, labels, strict=True) if label != path.parent.name}
    print(f"{openings} openings, and {sum(span['label'] == 'open' for span in spans)} in the history.")
    print(f"Of {len(paths)} frames, these had another label or none: {missed}. The crop that it suggests: {crop}.")


def main() -> None:
    jobs = {job.__name__: job for job in (still, parking, busy, draws, garage)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", nargs="?", choices=jobs, default="still")
    parser.add_argument("--quick", action="store_true", help="a few frames, only to see that it runs")
    parser.add_argument("--device", default="pi-4", help="the server's profile")
    parser.add_argument("--size", default="640x480", help="of the still scene's frames")
    parser.add_argument("--seed", type=int, default=0, help="draws the lessons")
    options = parser.parse_args()
    threadpool_limits(1, user_api="blas")
    jobs[options.job](options)


if __name__ == "__main__":
    main()
