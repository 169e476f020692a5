"""The server's peak memory, idle CPU and HTTP overhead, by device profile. Linux only. See docs/measurements.md."""

import argparse
import http.client
import io
import os
import re
import statistics
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx
import numpy as np
from PIL import Image
from pillow_heif import register_heif_opener

from benchmarks.data import files
from edge_cl import Client, limits
from edge_cl.backbones import open_backbone
from edge_cl.devices import Profile, load_profile
from tests.servers import serve

IDLE_SECONDS = 10
TIMED = 60
LARGE: dict[str, tuple[str, dict[str, Any]]] = {
    "JPEG": ("RGB", {"format": "JPEG", "quality": 92}),
    "Progressive JPEG": ("RGB", {"format": "JPEG", "quality": 92, "progressive": True}),
    "PNG": ("RGB", {"format": "PNG", "compress_level": 1}),
    "PNG with alpha": ("RGBA", {"format": "PNG", "compress_level": 1}),
    "HEIC": ("RGB", {"format": "HEIF", "quality": 50, "enc_params": {"preset": "ultrafast"}}),
    "WebP": ("RGB", {"format": "WebP", "method": 0}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("profiles", nargs="*", default=["pi-zero-2w", "pi-4"])
    parser.add_argument("--photos", type=int, default=600, help="how many to teach; 600 fill the slots")
    parser.add_argument("--answers", type=int, default=limits.ANSWERS, help="how many to leave waiting for feedback")
    parser.add_argument("--no-large", action="store_true", help="leave out the table of large pictures")
    options = parser.parse_args()

    paths, labels, _ = files("trashnet")
    chosen = np.random.default_rng(0).permutation(len(paths))[: options.photos]
    photos = [(paths[index].read_bytes(), str(labels[index])) for index in chosen]
    print("| Profile | Backbone | Peak MiB | Idle CPU | Bare ms | HTTP ms | HTTP ÷ bare | In CPU time |")
    print("|---|---|---|---|---|---|---|---|")
    profiles = [load_profile(name) for name in options.profiles]
    for profile in profiles:
        print(f"| {' | '.join(measure(profile, photos, options.answers))} |", flush=True)

    print("\n| Profile | Peak MiB of a sound learner's server |\n|---|---|")
    for profile in profiles:
        print(f"| {profile.name} | {peak_with_sounds(profile, options.answers):.0f} |", flush=True)

    if options.no_large:
        return
    register_heif_opener()
    print(f"\n| 12 megapixels as | File, MB | {' | '.join(options.profiles)} |\n|---|---|{'---|' * len(profiles)}")
    for kind in LARGE:
        large = twelve_megapixels(photos[0][0], kind)
        peaks = (f"{peak_with(profile, photos[:12], large):.0f}" for profile in profiles)
        print(f"| {kind} | {len(large) / 1e6:.1f} | {' | '.join(peaks)} |", flush=True)


def measure(profile: Profile, photos: list[tuple[bytes, str]], answers: int) -> list[str]:
    """Fill a learner's slots and waiting answers, use its costly verbs, time it beside the bare backbone, and wait."""
    bare = open_backbone(profile.picture_backbone, profile)
    bare.load()
    with (
        tempfile.TemporaryDirectory() as home,
        serve(home, "--device", profile.name) as server,
        Client(server.url, "bins", backbone=profile.picture_backbone) as learner,
    ):
        pid = server.process.pid
        for photo, label in photos:
            learner.learn(photo, label)
        for photo, _ in islice(cycle(photos), answers):
            learner.predict(photo)
        learner.learn(twelve_megapixels(photos[0][0], "JPEG"), photos[0][1])
        use_costly_verbs(learner)

        # The standard library's client, so that the time is the server's.
        connection = http.client.HTTPConnection(urlsplit(server.url).netloc)
        bare_times, http_times, bare_cpu, server_cpu = [], [], 0.0, -cpu_seconds(pid)
        for photo, _ in photos[:TIMED]:
            start, start_cpu = time.perf_counter(), time.process_time()
            bare.embed(photo)
            between = time.perf_counter()
            bare_cpu += time.process_time() - start_cpu
            connection.request("POST", "/v1/learners/bins/predict", photo)
            response = connection.getresponse()
            answer = response.read()
            if response.status != 200:
                raise SystemExit(answer.decode())
            bare_times.append(between - start)
            http_times.append(time.perf_counter() - between)
        server_cpu += cpu_seconds(pid)
        connection.close()

        idle = -cpu_seconds(pid)
        time.sleep(IDLE_SECONDS)
        idle += cpu_seconds(pid)
        peak = peak_mib(pid)
    bare_ms, http_ms = (1000 * statistics.median(times) for times in (bare_times, http_times))
    return [
        profile.name,
        f"{profile.picture_backbone}, {profile.runtime}",
        f"{peak:.0f}",
        f"{idle / IDLE_SECONDS:.1%}",
        f"{bare_ms:.1f}",
        f"{http_ms:.1f}",
        f"{http_ms / bare_ms:.2f}",
        f"{server_cpu / bare_cpu:.2f}",
    ]


def use_costly_verbs(learner: Client) -> None:
    learner.check()
    learner.snapshot("full")
    learner.undo()
    learner.rollback("full")


def peak_with_sounds(profile: Profile, answers: int) -> float:
    """The same with 600 spoken digits, of many lengths, and then half a minute of sound."""
    paths, labels, _ = files("fsdd")
    with (
        tempfile.TemporaryDirectory() as home,
        serve(home, "--device", profile.name) as server,
        Client(server.url, "digits", backbone=profile.sound_backbone) as learner,
    ):
        for index in np.random.default_rng(0).permutation(len(paths))[:600]:
            learner.learn(paths[index], str(labels[index]))
        for path in islice(cycle(paths), answers):
            learner.predict(path)
        learner.learn((np.random.default_rng(0).normal(0, 0.1, 30 * 16_000), 16_000), "noise")
        use_costly_verbs(learner)
        return peak_mib(server.process.pid)


def peak_with(profile: Profile, photos: list[tuple[bytes, str]], large: bytes) -> float:
    """A new server's peak, once it has been taught the photos and the large one, as a raw body and in a form."""
    with (
        tempfile.TemporaryDirectory() as home,
        serve(home, "--device", profile.name) as server,
        Client(server.url, "bins", backbone=profile.picture_backbone) as learner,
        httpx.Client(base_url=f"{server.url}/v1/learners/bins", timeout=None, trust_env=False) as web,
    ):
        learner.learn_many(photos)
        web.post("/learn", params={"label": "large"}, content=large).raise_for_status()
        web.post("/learn", data={"label": "large"}, files={"file": large}).raise_for_status()
        return peak_mib(server.process.pid)


def twelve_megapixels(photo: bytes, kind: str) -> bytes:
    """Enlarge a photo, with a sensor's noise so that its file is as large as a phone's."""
    pixels = np.asarray(Image.open(io.BytesIO(photo)).resize((4000, 3000))).clip(0, 243)
    noisy = pixels + np.random.default_rng(0).integers(0, 12, (3000, 4000, 3), np.uint8)
    mode, options = LARGE[kind]
    file = io.BytesIO()
    Image.fromarray(noisy).convert(mode).save(file, **options)
    return file.getvalue()


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def peak_mib(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


if __name__ == "__main__":
    main()
