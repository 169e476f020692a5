"""The topics of one watch, and the entities that Home Assistant's MQTT discovery makes of them."""

import hashlib
import re
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from edge_cl import limits
from edge_cl.types import Kind

_ICONS = {"picture": "mdi:eye", "sound": "mdi:ear-hearing", "row": "mdi:gauge", "motion": "mdi:vibrate"}
_LABEL = "{{ value_json.label if value else None }}"  # the state of a region that has gone is cleared


class Topics:
    """A learner's name is safe in a topic, and a region's is escaped. A label only ever travels in payloads."""

    def __init__(self, base: str, name: str, discovery_prefix: str) -> None:
        self.base, self._name, self._prefix = base, name, discovery_prefix
        self.status, self.availability, self.owner = f"{base}/status", f"{base}/availability", f"{base}/owner"
        self.undo, self.result = f"{base}/undo", f"{base}/result"
        self.commands = [self.teach(None), f"{base}/regions/+/teach", self.undo]
        self._node = f"{re.sub('[^a-zA-Z0-9-]+', '_', base)}_{digest(base)}"
        self.changing = [f"{discovery_prefix}/+/{self._node}/+/config", f"{base}/regions/+/state"]
        """What is retained of labels and regions, and must be cleared when they go."""

    def state(self, region: str | None) -> str:
        return f"{self._below(region)}/state"

    def teach(self, region: str | None) -> str:
        return f"{self._below(region)}/teach"

    def entities(self, kind: Kind, labels: list[str], parts: list[str | None]) -> dict[str, dict[str, Any]]:
        """Each discovery message by its topic. `parts` are as in `Layout`."""
        release = version("edge-cl")

        def entity(component: str, key: str, needs_source: bool = True, **fields: Any) -> None:
            availability = [self.status, self.availability] if needs_source else [self.status]
            entities[f"{self._prefix}/{component}/{self._node}/{key}/config"] = {
                **fields,
                "unique_id": f"{self._node}_{key}",
                "availability": [{"topic": topic} for topic in availability],
                "availability_mode": "all",
                "device": {"identifiers": [self._node], "name": self._name, "model": "edge-cl", "sw_version": release},
                "origin": {"name": "edge-cl", "sw_version": release},
            }

        def showing(region: str | None) -> dict[str, Any]:
            return {"state_topic": self.state(region), "value_template": _LABEL}

        def teaching(region: str | None) -> dict[str, Any]:
            return {"command_topic": self.teach(region), "icon": "mdi:school"}

        entities: dict[str, dict[str, Any]] = {}
        regions = [part for part in parts if part is not None]
        # With no name of its own, the first takes the device's, and becomes sensor.NAME.
        for key, name in {"label": None, **{f"region_{digest(region)}": region for region in regions}}.items():
            entity("sensor", key, name=name, json_attributes_topic=self.state(name), icon=_ICONS[kind], **showing(name))
        entity("button", "undo", False, name="Undo", command_topic=self.undo, icon="mdi:undo")
        # A button always looks as if it had worked, so this tells what became of it.
        outcome: dict[str, Any] = {"state_topic": self.result, "value_template": "{{ value_json.message[:255] }}"}
        entity("sensor", "result", False, name="Last command", entity_category="diagnostic", **outcome)
        if None in parts:
            entity("text", "teach", name="Teach a label", max=limits.LABEL_CHARACTERS, **teaching(None))
            for label in labels[: limits.LABEL_BUTTONS]:
                entity(
                    "button", f"teach_{digest(label)}", name=f"Teach: {label}", payload_press=label, **teaching(None)
                )
        for region in regions if labels else ():
            choice: dict[str, Any] = (
                showing(region) | teaching(region) | {"options": labels, "entity_category": "config"}
            )
            entity("select", f"teach_{digest(region)}", name=f"Teach: {region}", **choice)
        return entities

    def _below(self, region: str | None) -> str:
        if region is None:
            return self.base
        return f"{self.base}/regions/{re.sub('[/+#%]', lambda sign: quote(sign[0], safe=''), region)}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
