"""What it costs to watch a scene in which nothing happens: `python -m benchmarks.watching [--quick]`.

A snapshot camera in a process of its own shows one photo, with fresh sensor noise in each frame, so that no two
files are alike. The CPU time is the watching process's, for everything: fetching, decoding, judging and waiting.
"""

import argparse
import itertools
import multiprocessing
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from benchmarks.data import files
from edge_cl import Learner
from edge_cl.devices import load_profile
from edge_cl.sources.config import WatchConfig, check_config
from edge_cl.sources.station import Station
from edge_cl.sources.watch import Watch

FPS = 2
NOISE = 3.0


class OneLearner:
    """Lends the watch a learner that is open already."""

    def __init__(self, learner: Learner) -> None:
        self.learner = learner

    def ensure(self, name: str, backbone: str) -> None:
        pass

    def borrow(self, name: str) -> AbstractContextManager[Learner]:
        return nullcontext(self.learner)

    def changed(self, name: str, verb: str, result: object) -> None:
        pass


def noisy_frames(photo: Path, size: tuple[int, int], count: int) -> list[bytes]:
    """JPEG files of the photo, each with its own noise."""
    scene, generator = np.asarray(Image.open(photo).convert("RGB").resize(size), float), np.random.default_rng(0)
    frames = []
    for _ in range(count):
        file = BytesIO()
        pixels = (scene + generator.normal(0, NOISE, scene.shape)).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(file, "JPEG", quality=80)
        frames.append(file.getvalue())
    return frames


def _serve(frames: list[bytes], port: Connection) -> None:
    cycle = itertools.cycle(frames)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        wbufsize = 2**21

        def do_GET(self) -> None:
            frame = next(cycle)
            self.send_response_only(200)
            self.send_header("Content-Length", str(len(frame)))
            self.end_headers()
            self.wfile.write(frame)

    server = HTTPServer(("127.0.0.1", 0), Handler)
    port.send(server.server_port)
    server.serve_forever()


@contextmanager
def camera(frames: list[bytes]) -> Iterator[str]:
    """Serve the frames in turn, and give their address."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=_serve, args=(frames, theirs), daemon=True)
    process.start()
    try:
        yield f"http://127.0.0.1:{ours.recv()}/"
    finally:
        process.kill()


def cpu_per_frame(learner: Learner, url: str, folder: Path, frames: int, **settings: float) -> tuple[float, int]:
    """Watch in real time. Give the milliseconds of CPU for each frame, and how many frames were embedded."""
    config = check_config({"watch": {"scene": {"source": url, "fps": FPS, **settings}}}, "the benchmark", folder)
    station = Station(config, OneLearner(learner), folder)
    watch = station.watches["scene"]
    station.start()
    try:
        while not watch.frames_judged:
            time.sleep(0.1)
        began, seen, judged = time.process_time(), watch.frames_seen, watch.frames_judged
        while watch.frames_seen - seen < frames:
            time.sleep((seen + frames - watch.frames_seen) / FPS)
        return 1000 * (time.process_time() - began) / (watch.frames_seen - seen), watch.frames_judged - judged
    finally:
        station.stop()


def resident_mib(learner: Learner, scenes: list[list[bytes]], folder: Path, frames: int) -> list[float]:
    """Show a watch the frames without waiting, another scene every 100. Give the memory after each tenth of them."""
    config = WatchConfig.model_validate({"source": "http://camera/"})
    number = 0
    watch = Watch("scene", config, OneLearner(learner), folder, clock=lambda: number / FPS)
    sizes = []
    for number in range(1, frames + 1):
        scene = scenes[number // 100 % len(scenes)]
        watch.see(bytes(bytearray(scene[number % len(scene)])))
        watch.tick()
        if number % 50 == 0:
            watch.show()
        if number % (frames // 10) == 0:
            sizes.append(int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20)
    return sizes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few frames, only to see that it runs")
    parser.add_argument("--device", default="auto", help="the profile whose picture backbone is used")
    parser.add_argument("--size", default="640x480", help="of the camera's frames")
    parser.add_argument("--only", choices=["cpu", "memory"])
    options = parser.parse_args()
    threadpool_limits(1, user_api="blas")
    width, height = map(int, options.size.split("x"))
    photos, profile = files("trashnet").paths[::150], load_profile(options.device)
    backbone = profile.backbone_for("picture")
    print(f"{backbone} on the profile {profile.name}; {options.size} JPEG frames at {FPS} a second")

    with (
        tempfile.TemporaryDirectory() as name,
        Learner(Path(name) / "scene.db", backbone, device=options.device) as learner,
    ):
        folder, still = Path(name), noisy_frames(photos[0], (width, height), 8)
        learner.learn_many([(still[0], "this"), (photos[-1], "that")])
        if options.only != "memory":
            # Long enough to include a look at the unchanged scene, which a watch takes once a minute.
            frames = 4 if options.quick else 130
            with camera(still) as url:
                every, _ = cpu_per_frame(learner, url, folder, min(frames, 40), change=0)
                watching, embedded = cpu_per_frame(learner, url, folder, frames)
            print(f"Embedding every frame: {every:.1f} ms of CPU a frame")
            print(f"Watching: {watching:.1f} ms a frame, {embedded} of {frames} embedded; ratio {watching / every:.2f}")
        if options.only != "cpu":
            frames = 200 if options.quick else 20_000
            scenes = [noisy_frames(photo, (width, height), 2) for photo in photos[: 2 if options.quick else None]]
            sizes = resident_mib(learner, scenes, folder, frames)
            print(f"Resident MiB after each {frames // 10:,} frames:", *(f"{size:.1f}" for size in sizes))


if __name__ == "__main__":
    main()
