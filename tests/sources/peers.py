"""Real programs that a watch works with, each on loopback only. `.ci/peers` installs them."""

import json
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from paho.mqtt.client import CallbackAPIVersion, Client

from tests.servers import PATIENCE, wait_for
from tests.support import require

PEERS = Path(os.environ.get("EDGE_CL_PEERS") or Path(__file__).parents[2] / ".venv-peers")
PASSWORD = "hunter2-of-the-test"
BASE = "edge-cl/test/tür"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def installed(path):
    require((PEERS / path).exists(), f"{Path(path).name} is not in {PEERS}; run .ci/peers")
    return PEERS / path


@contextmanager
def running(*command, **keywords):
    with subprocess.Popen(command, **keywords) as process:
        try:
            yield process
        finally:
            process.kill()


def certificate(folder):
    """A camera's own: RSA, and signed by nobody."""
    key, public = folder / "key.pem", folder / "certificate.pem"
    making = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=camera"]
    subprocess.run([*making, "-keyout", key, "-out", public], check=True, capture_output=True)
    return public, key


class Broker:
    """Mosquitto with a password, and a client that notes all that it hears."""

    def __init__(self, folder):
        self._program = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
        require(self._program, "mosquitto is not installed")
        self.port = free_port()
        self.url = f"mqtt://home:{PASSWORD}@127.0.0.1:{self.port}"
        subprocess.run(["mosquitto_passwd", "-c", "-b", folder / "passwords", "home", PASSWORD], check=True)
        self._config = folder / "mosquitto.conf"
        self._config.write_text(f"listener {self.port} 127.0.0.1\npassword_file {folder / 'passwords'}\nuser root\n")
        self.start()

    def start(self):
        self.heard = []
        self._process = subprocess.Popen([self._program, "-c", self._config], stderr=subprocess.DEVNULL)
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        subscribed = []
        client.username_pw_set("home", PASSWORD)
        client.reconnect_delay_set(0.05, 0.05)
        client.on_connect = lambda *_: client.subscribe("#")
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.on_message = lambda _, __, message: self.heard.append(
            (message.topic, message.payload.decode(errors="replace"))
        )
        client.connect_async("127.0.0.1", self.port)
        client.loop_start()
        wait_for(lambda: subscribed, "the broker")

    def stop(self):
        self._client.disconnect()
        self._client.loop_stop()
        self._process.kill()
        self._process.wait()

    def send(self, topic, payload, retain=False):
        self._client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(PATIENCE)

    def on(self, topic):
        return [payload for where, payload in list(self.heard) if where == topic]

    def await_last(self, topic, payload):
        wait_for(lambda: self.on(topic)[-1:] == [payload], f"{payload} on {topic}")

    @property
    def labels(self):
        return [json.loads(payload)["label"] for payload in self.on(f"{BASE}/state")]

    def await_label(self, label):
        wait_for(lambda: self.labels[-1:] == [label], f"the label {label}")

    @property
    def entities(self):
        latest = {topic: payload for topic, payload in list(self.heard) if topic.endswith("/config")}
        return {topic: json.loads(payload) for topic, payload in latest.items() if payload}

    @property
    def buttons(self):
        return {entity["payload_press"] for entity in self.entities.values() if "payload_press" in entity}


class HomeAssistant:
    """The real core, with only its MQTT integration. Its registry of entities is kept in the folder."""

    def __init__(self, folder, broker):
        folder.mkdir(exist_ok=True)
        (folder / "configuration.yaml").touch()
        self.broker, self.log = broker, folder / "log"
        launcher = Path(__file__).with_name("home_assistant_core.py")
        self._command = [installed("env/bin/python"), "-P", launcher, folder, str(broker.port), "home", PASSWORD]

    def __enter__(self):
        self._births = self.broker.on("homeassistant/status").count("online")
        with self.log.open("a") as log:
            self._process = subprocess.Popen(self._command, stdin=-1, stdout=-1, stderr=log, text=True)
        assert self._process.stdout.readline(), self.log.read_text()
        return self

    def __exit__(self, *_):
        try:
            self._process.communicate(timeout=PATIENCE)
        finally:
            self._process.kill()

    def ask(self, do, **fields):
        print(json.dumps({"do": do, **fields}), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    @property
    def states(self):
        return {entity: found["state"] for entity, found in self.ask("states").items()}

    def await_state(self, entity, state):
        wait_for(lambda: self.states.get(entity) == state, f"{entity} to be {state}")

    def await_birth(self):
        wait_for(lambda: self.broker.on("homeassistant/status").count("online") > self._births, "its birth message")

    def call(self, service, entity, **data):
        wait_for(lambda: self.states.get(entity, "unavailable") != "unavailable", f"{entity} to be available")
        self.ask("call", service=service, data={"entity_id": entity, **data})


class RtspCamera:
    """MediaMTX, fed in real time with H.264 whose pictures spell their number in bits, and with a beep now and then."""

    FPS, RATE, BITS = 10, 8_000, 16

    def __init__(self, folder):
        require(find_spec("av"), "PyAV is not installed; it is the extra `video`")
        self._port, self._secure_port, (public, key) = free_port(), free_port(), certificate(folder)
        self.url = f"rtsp://home:{PASSWORD}@127.0.0.1:{self._port}/cam"
        self.secure_url = f"rtsps://home:{PASSWORD}@127.0.0.1:{self._secure_port}/cam"
        self.sent, self.log = [], folder / "mediamtx.log"
        # By default it listens everywhere, for every protocol.
        settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"], False) | {
            "rtspAddress": f"127.0.0.1:{self._port}",
            "rtspsAddress": f"127.0.0.1:{self._secure_port}",
            "rtspTransports": ["tcp"],
            "rtspEncryption": "optional",
            "rtspServerCert": str(public),
            "rtspServerKey": str(key),
            "authInternalUsers": [
                {"user": "home", "pass": PASSWORD, "permissions": [{"action": "publish"}, {"action": "read"}]}
            ],
            "paths": {"all_others": {}},
        }
        self._config = folder / "mediamtx.yml"
        self._config.write_text(json.dumps(settings))

    @contextmanager
    def running(self):
        stop = threading.Event()
        with self.log.open("w") as log, running(installed("env/bin/mediamtx"), self._config, stdout=log, stderr=log):
            wait_for(lambda: "[RTSPS] listener opened" in self.log.read_text(), "MediaMTX")
            (sender := threading.Thread(target=self._send, args=[stop])).start()
            try:
                wait_for(lambda: "is publishing" in self.log.read_text(), "the stream")
                yield self
            finally:
                stop.set()
                sender.join()

    def taken_at(self, image):
        bits = np.asarray(image.convert("L").resize((self.BITS, 1), 0))[0] > 128
        return self.sent[int(bits @ 2 ** np.arange(self.BITS))]

    def _send(self, stop):
        import av

        with av.open(self.url, "w", "rtsp", options={"rtsp_transport": "tcp"}) as output:
            options = {"tune": "zerolatency", "preset": "ultrafast", "g": str(self.FPS)}
            video = output.add_stream("libx264", self.FPS, width=320, height=240, options=options)
            audio = output.add_stream("pcm_mulaw", self.RATE, layout="mono")
            began, block = time.monotonic(), self.RATE // self.FPS
            while not stop.wait(max(0, began + len(self.sent) / self.FPS - time.monotonic())):
                number = len(self.sent)
                self.sent.append(time.monotonic())
                bars = (40 + 180 * (number >> np.arange(self.BITS) & 1)).repeat(320 // self.BITS)
                picture = av.VideoFrame.from_ndarray(np.tile(bars.astype(np.uint8), (240, 1)), "gray")
                loudness = 8_000 if number % 30 < 3 else 0
                samples = (loudness * np.sin(np.arange(block)))[None].astype(np.int16)
                sound = av.AudioFrame.from_ndarray(samples, "s16", "mono")
                picture.pts, sound.pts, sound.sample_rate = number, number * block, self.RATE
                output.mux([*video.encode(picture), *audio.encode(sound)])


@contextmanager
def pulse_audio(folder):
    """A sound server whose only microphone hears what is played. Give the environment that leads to it."""
    require(
        shutil.which("pulseaudio") and find_spec("sounddevice"), "PulseAudio or sounddevice is missing; run .ci/peers"
    )
    (folder / "alsa.conf").write_text('pcm.default { type pulse; device "s.monitor" }')
    leads = {"PULSE_SERVER": f"unix:{folder / 'socket'}", "ALSA_CONFIG_PATH": str(folder / "alsa.conf")}
    modules = [
        "module-null-sink sink_name=s",
        f"module-native-protocol-unix socket={folder / 'socket'} auth-anonymous=1",
    ]
    command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", *(f"--load={one}" for one in modules)]
    private = {"PATH": os.environ["PATH"], "HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}
    with running(*command, env=private, stderr=subprocess.DEVNULL):
        wait_for((folder / "socket").exists, "PulseAudio")
        yield leads
