from dataclasses import replace

import pytest

from edge_cl import devices
from edge_cl.devices import load_profile, profile_for, profile_names
from edge_cl.errors import InputError

GB = 2**30


@pytest.fixture(autouse=True)
def _no_choice_of_the_user(monkeypatch):
    monkeypatch.delenv("EDGE_CL_DEVICE", raising=False)


def test_every_board_has_a_complete_profile():
    assert set(profile_names()) == {"desktop", "pi-zero-2w", "pi-3", "pi-4", "pi-5", "pi-32bit"}
    assert len({load_profile(name) for name in profile_names()}) == 6
    small = load_profile("pi-32bit")
    assert small.runtime == "tflite"
    assert [small.backbone_for(kind) for kind in ("picture", "vector", "row")] == ["mobilenet-v3", "embedding", "table"]


@pytest.mark.parametrize(
    ("board", "machine", "bits", "memory", "expected"),
    [
        ("Raspberry Pi Zero 2 W Rev 1.0", "aarch64", 64, GB // 2, "pi-zero-2w"),
        ("Raspberry Pi 3 Model A Plus Rev 1.0", "aarch64", 64, GB // 2, "pi-zero-2w"),
        ("Raspberry Pi 3 Model B Plus Rev 1.3", "aarch64", 64, GB, "pi-3"),
        ("Raspberry Pi 4 Model B Rev 1.4", "aarch64", 64, GB, "pi-4"),
        ("Raspberry Pi 400 Rev 1.0", "aarch64", 64, 4 * GB, "pi-4"),
        ("Raspberry Pi Compute Module 5 Rev 1.0", "aarch64", 64, 4 * GB, "pi-5"),
        ("Raspberry Pi 5 Model B Rev 1.0", "aarch64", 64, 8 * GB, "pi-5"),
        ("Raspberry Pi 3 Model B Rev 1.2", "armv7l", 32, GB, "pi-32bit"),
        ("Raspberry Pi 4 Model B Rev 1.4", "aarch64", 32, 4 * GB, "pi-32bit"),
        ("Radxa ROCK 5B", "aarch64", 64, 8 * GB, "pi-4"),
        ("", "aarch64", 64, GB // 3, "pi-zero-2w"),
        ("", "aarch64", 64, 2 * GB, "pi-4"),
        ("", "arm64", 64, 16 * GB, "desktop"),
        ("", "AMD64", 64, None, "desktop"),
    ],
)
def test_a_machine_gets_the_profile_that_fits(board, machine, bits, memory, expected):
    assert profile_for(board, machine, bits, memory) == expected


def test_a_name_beats_the_environment_which_beats_detection(monkeypatch):
    monkeypatch.setattr(devices, "detect", lambda: "pi-5")
    assert load_profile().name == "pi-5"
    monkeypatch.setenv("EDGE_CL_DEVICE", "pi-3")
    assert load_profile().name == "pi-3"
    assert load_profile("pi-4").name == "pi-4"


def test_a_wrong_name_is_traced_to_the_environment(monkeypatch):
    monkeypatch.setenv("EDGE_CL_DEVICE", "pi4")
    with pytest.raises(InputError, match=r"'pi4' \(from EDGE_CL_DEVICE\).*pi-4"):
        load_profile()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_own_file_changes_only_what_it_names(tmp_path, encoding):
    path = tmp_path / "Küche.toml"
    path.write_bytes('# für die Küche\r\nbase = "pi-3"\r\nthreads = 1\r\n'.encode(encoding))
    assert load_profile(path) == replace(load_profile("pi-3"), name=str(path), threads=1)


def test_a_model_folder_is_found_beside_the_file_that_names_it(tmp_path):
    (tmp_path / "mine.toml").write_text("picture_backbone = './mine'")
    assert load_profile(tmp_path / "mine.toml").picture_backbone == str(tmp_path / "mine")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("thread = 2", "'thread' is not a setting"),
        ("threads = 0", "threads is 0. Use a whole number from 1 to 64"),
        ("threads = true", "threads is True"),
        ("slots = '512'", "slots is '512'"),
        ("input_size = 112.0", "input_size is 112.0"),
        ("runtime = ['onnx']", "Use onnx or tflite"),
        ("picture_backbone = ' '", "a backbone's name"),
        ("base = 'pi-9'", "base is 'pi-9'"),
        ("threads = ", "cannot be read"),
        pytest.param("a = " + "[" * 50_000, "cannot be read", id="nested"),
        pytest.param("#" * 100_000, "over 65,536 bytes", id="huge"),
    ],
)
def test_a_mistake_in_an_own_file_is_named(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_profile(tmp_path / "mine.toml")


@pytest.mark.parametrize("device", ["absent.toml", "a\0.toml", "~nobody-at-all/a.toml", "", "../desktop", 4, None])
def test_what_names_no_profile_is_refused(device):
    with pytest.raises(InputError):
        load_profile(device)
