"""The pictures and sounds of cases.csv, and a way to read files under a memory cap."""

import csv
import json
import subprocess
import sys
from pathlib import Path

from benchmarks.data import DATA

_CAPPED = """
import json, re, resource, sys
from edge_cl.errors import InputError
from edge_cl.kinds import files as kinds
from edge_cl.kinds.picture import decoding as pictures
from edge_cl.kinds.sound import decoding as sounds

size = int(re.search(r"VmSize:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
resource.setrlimit(resource.RLIMIT_AS, (size + int(sys.argv[1]) * 2**20,) * 2)
for path in sys.argv[2:]:
    try:
        read = pictures.read_picture(path, 224, 224) if kinds.sniff(path) == "picture" else sounds.read_sound(path)
        print(json.dumps(read.shape))
    except InputError as error:
        print(json.dumps(str(error)))
"""


def cases(kind, expect):
    """(file, reference) pairs. Without the data folder there is one dummy, so that the test is seen to skip."""
    table = DATA.parent / "inputs" / "cases.csv"
    if not table.exists():
        return [("", "")]
    rows = list(csv.DictReader(table.read_text().splitlines()))
    sounds = {".wav", ".flac", ".ogg", ".mp3", ".m4a", ".webm"}
    return [
        (row["file"], row["reference"])
        for row in rows
        if row["expect"] == expect and (Path(row["file"]).suffix.lower() in sounds) == (kind == "sound")
    ]


def read_capped(mebibytes, *paths):
    """Each file's shape, or its error message, from a process that may grow by only so much."""
    command = [sys.executable, "-c", _CAPPED, str(mebibytes), *map(str, paths)]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return [json.loads(line) for line in output.splitlines()]
