"""The topics of one watch, and the entities that Home Assistant's MQTT discovery makes of them."""

import hashlib
import re
from importlib.metadata import version
from typing import Any

from edge_cl import limits
from edge_cl.sources.config import MqttConfig
from edge_cl.types import Kind


class Topics:
    """A learner's name is safe in a topic. A label is not, so it only ever travels in payloads."""

    def __init__(self, config: MqttConfig, name: str) -> None:
        base = f"{config.topic}/{name}"
        self.name = name
        self.status, self.availability, self.state = f"{base}/status", f"{base}/availability", f"{base}/state"
        self.teach, self.undo, self.result = f"{base}/teach", f"{base}/undo", f"{base}/result"
        self._prefix = config.discovery_prefix
        self._node = f"{re.sub('[^a-zA-Z0-9-]+', '_', base)}_{_digest(base)}"
        self.buttons = f"{self._prefix}/button/{self._node}/+/config"
        # The same at every start. Else, after a power cut and a quick boot, the broker would give up the old
        # connection while the new one is up, and its last will would leave the watch offline for good.
        self.client_id = f"edge-cl-{_digest(base)}"

    def entities(self, kind: Kind, labels: list[str]) -> dict[str, dict[str, Any]]:
        """Each discovery message by its topic: the sensor, a button for each label, a text field, and undo."""
        release = version("edge-cl")

        def entity(component: str, key: str, needs_source: bool = True, **fields: Any) -> tuple[str, dict[str, Any]]:
            availability = [self.status, self.availability] if needs_source else [self.status]
            return f"{self._prefix}/{component}/{self._node}/{key}/config", {
                **fields,
                "unique_id": f"{self._node}_{key}",
                "availability": [{"topic": topic} for topic in availability],
                "availability_mode": "all",
                "device": {"identifiers": [self._node], "name": self.name, "model": "edge-cl", "sw_version": release},
                "origin": {"name": "edge-cl", "sw_version": release},
            }

        teaching: dict[str, Any] = {"command_topic": self.teach, "icon": "mdi:school"}
        sensor = entity(
            "sensor",
            "label",
            name=None,  # it takes the device's, and becomes sensor.NAME
            state_topic=self.state,
            value_template="{{ value_json.label }}",
            json_attributes_topic=self.state,
            icon="mdi:ear-hearing" if kind == "sound" else "mdi:eye",
        )
        text = entity("text", "teach", name="Teach a label", max=limits.LABEL_CHARACTERS, **teaching)
        undo = entity("button", "undo", False, name="Undo", command_topic=self.undo, icon="mdi:undo")
        buttons = [
            entity("button", f"teach_{_digest(label)}", name=f"Teach: {label}", payload_press=label, **teaching)
            for label in labels[: limits.LABEL_BUTTONS]
        ]
        return dict([sensor, text, undo, *buttons])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
