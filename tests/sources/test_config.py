"""The configuration that names the sources."""

import pytest

from edge_cl.errors import InputError
from edge_cl.sources import config, station
from edge_cl.sources.config import WatchConfig, check_config, read_config


def test_a_configuration_is_read_as_notepad_saves_it_with_paths_beside_it(tmp_path):
    (tmp_path / "shots").mkdir()
    text = "[watch.'tür']\r\nsource = 'shots'\r\nbackbone = 'mine'\r\ncrop = [0, 0.5, 1, 1]\r\n"
    text += "[mqtt]\r\nurl = 'broker.local'\r\n"
    (tmp_path / "watch.toml").write_bytes(text.encode("utf-8-sig"))
    door = read_config(tmp_path / "watch.toml").watch["tür"]
    assert (door.type, door.place, door.crop["top"]) == ("folder", str(tmp_path / "shots"), 0.5)
    assert door.backbone == str(tmp_path / "mine")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", r"needs a table"),
        ("[watch.a]\nsource = http://u:hunter2@x", "not TOML"),
        ("[watch.a]\nsorce = 'http://u:hunter2@x'", "sorce: There is no such key"),
        ("[watch.a]\nsource = 'ftp://u:hunter2@x'", "Expected an address"),
        ("[watch.a]\nsource = 'http://u:hunter2/@x'", "percent-encoding"),
        ("[watch.a]\nsource = 'u:hunter2@x/now.jpg'", "no such file or folder"),
        ("[watch.a]\nsource = 'usb'\nfps = 0", "watch.a.fps"),
        ("[watch.a]\nsource = 'usb'\ncrop = [0.5, 0, 0.4, 1]", "Right must be"),
        ("[watch.a]\nsource = '~no-such-user/shots'", "no such file or folder"),
        ("[watch.a]\nsource = 'usb'\n[watch.a.regions]\n1 = [608, 526, 775, 654]", "watch.a.regions: .* not pixels"),
        ("[watch.a]\nsource = 'usb'\nkind = 'sound'", "can only be picture"),
        ("[watch.a]\nsource = 'mqtt://u:hunter2@x/a/#'", "Name one topic"),
        ("[watch.a]\nsource = 'http://x'\ntoken = 'Bearer hunter2'", "only the token"),
        ("[watch.'a/#']\nsource = 'usb'", "cannot name a learner"),
        ("[watch.a]\nsource = 'usb'\n[mqtt]\nurl = 'x'\npassword = ['hunter2']", "mqtt.password"),
        ("[watch.a]\nsource = 'usb'\n[mqtt]\nurl = 'x'\ntopic = 'a/#'", "mqtt.topic"),
    ],
)
def test_a_wrong_configuration_names_its_key_but_no_value(tmp_path, text, cause):
    (tmp_path / "watch.toml").write_text(text)
    with pytest.raises(InputError, match=cause) as failure:
        read_config(tmp_path / "watch.toml")
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize(
    ("source", "remedy"), [("usb", "pip install av"), ("microphone", "portaudio"), ("picamera", "apt")]
)
def test_a_missing_library_explains_its_install(monkeypatch, tmp_path, source, remedy):
    monkeypatch.setattr(station, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=remedy):
        station.require_libraries(check_config({"watch": {"door": {"source": source}}}, "a test", tmp_path))


def test_usb_cameras_are_counted_without_their_metadata_nodes_and_the_boards_codecs(monkeypatch, tmp_path):
    (tmp_path / "class").mkdir()
    nodes = {0: ("usb1", 0), 1: ("usb1", 1), 2: ("codec", 0), 4: ("usb2", 0), 5: ("usb2", 1), 10: ("usb3", 0)}
    for number, (bus, index) in nodes.items():
        (node := tmp_path / bus / f"video{number}").mkdir(parents=True)
        (node / "index").write_text(f"{index}\n")
        (tmp_path / "class" / node.name).symlink_to(node)
    monkeypatch.setattr(config, "_VIDEO_NODES", tmp_path / "class")
    found = [WatchConfig(source=source).camera for source in ("usb", "usb:1", "usb:2", "usb:3")]
    assert found == ["/dev/video0", "/dev/video4", "/dev/video10", None]
    assert WatchConfig(source="usb:1").source_key == WatchConfig(source="/dev/video4").source_key
