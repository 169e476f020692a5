import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image

EXAMPLES = Path(__file__).parents[2] / "examples"
EXPECTED = {
    "quick_start": ["light -> lights", "here -> heating", "Rome? -> not sure", "correction: evening", "undo: music"],
    "over_http": ["Plain HTTP: kettle", "Client: fridge {'kettle': 3, 'fridge': 2}"],
    "door": [f"{state} by {time} -> {state}" for state in ("open", "closed") for time in ("day", "night")]
    + ["knocked by 0.1 of the view -> open", "dead camera -> blocked"],
    "feed": ["liking space: [space]", "taste: [cooking]"],
    "sounds": [f"{name} -> {name}" for name in ("microwave", "washing machine", "smoke alarm")]
    + ["silence -> not sure", "microwave after 1 min", "washing machine after 2 min"],
    "motion": ["circle -> circle", "shake -> shake", "lift -> lift", "drop -> not sure"],
    "sensor": ["Up to row 2000: mean error 0."],
}


def run(name, *arguments, cwd, typed=""):
    command = [sys.executable, EXAMPLES / f"{name}.py", *arguments]
    done = subprocess.run(command, cwd=cwd, input=typed, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.py")))
def test_an_example_runs_as_it_is_and_leaves_nothing(name, tmp_path):
    printed = run(name, cwd=tmp_path)
    assert [line for line in EXPECTED[name] if line not in printed] == [], printed
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize(("name", "suffix"), [("door", "png"), ("sounds", "wav")])
def test_an_example_takes_the_users_folder(name, suffix, tmp_path):
    for number, label in enumerate("ab", 1):
        (tmp_path / label).mkdir()
        wave, path = np.sin(np.arange(16_384) / number**3), tmp_path / label / f"1.{suffix}"
        if name == "door":
            Image.fromarray((128 + 100 * wave).reshape(128, 128).astype(np.uint8)).save(path)
        else:
            soundfile.write(path, wave / 2, 16_000)
    printed = run(name, ".", f"b/1.{suffix}", cwd=tmp_path)
    assert printed == f"Learned {{'a': 1, 'b': 1}}, and skipped 0.\nb/1.{suffix} -> b\n"


@pytest.mark.slow
def test_the_feed_takes_the_users_headlines_and_votes(tmp_path):
    (tmp_path / "news.txt").write_text("How to bake bread\nStocks fall\n\nA recipe for bread rolls\n")
    printed = run("feed", "news.txt", cwd=tmp_path, typed="y\nn\nq\n")
    assert printed.index("bake bread") < printed.index("bread rolls") < printed.index("Stocks")


def test_the_sensor_takes_the_users_rows(tmp_path):
    (tmp_path / "rows.csv").write_text("a,b\n" + "".join(f"{n % 5},{n % 5 * 2}\n" for n in range(200)) + "oops,1\n")
    printed = run("sensor", "rows.csv", cwd=tmp_path)
    assert "Skipped a row" in printed
    assert float(re.findall(r"error (\S+)", printed)[-1]) < 0.5
