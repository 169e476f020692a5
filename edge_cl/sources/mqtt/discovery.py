"""The topics of one watch, and the entities that Home Assistant's MQTT discovery makes of them."""

import hashlib
import re
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from edge_cl import limits
from edge_cl.sources.state import WatchState

UNUSUAL = "(unusual)"
"""The option of a region's list that teaches that the sample is none of the labels."""

_ICONS = {"picture": "mdi:eye", "sound": "mdi:ear-hearing", "row": "mdi:gauge", "motion": "mdi:vibrate"}
_LARGEST_NUMBER = 1e12
# Each template may meet an empty payload, since the state of a region that has gone is cleared.
_LABEL = "{{ value_json.get('label') if value else None }}"
_VERDICT = "{{ (value_json.get('label') or ('unusual' if value_json.get('unusual') else None)) if value else None }}"
_VALUE = "{{ value_json.get('value') if value else None }}"
_IS_UNUSUAL = "{{ {True: 'ON', False: 'OFF'}.get(value_json.get('unusual')) if value else None }}"
_UNUSUALNESS = "{{ value_json if value else None }}"
_IS_IN_VIEW = "{{ 'offline' if value and value_json.get('blocked') else 'online' }}"
# A select takes "none", in any case, for no choice at all. So that label stands in brackets there.
_OPTION = (
    "{% set found = value_json if value else {} %}{% set label = found.get('label') %}"
    "{{ '(' ~ label ~ ')' if label and label | lower == 'none' else "
    f"label or ('{UNUSUAL}' if found.get('unusual') else None) }}}}"
)
_CHOSEN = "{{ value[1:-1] if value | lower == '(none)' else value }}"


class Topics:
    """A learner's name is safe in a topic, and a region's is escaped. A label only ever travels in payloads."""

    def __init__(self, base: str, discovery_prefix: str) -> None:
        self.base, self._prefix = base, discovery_prefix
        self.status, self.availability, self.owner = f"{base}/status", f"{base}/availability", f"{base}/owner"
        self.undo, self.redo, self.result = f"{base}/undo", f"{base}/redo", f"{base}/result"
        self.teach_unusual = f"{base}/teach_unusual"
        self.commands = [self.teach(None), f"{base}/regions/+/teach", self.teach_unusual, self.undo, self.redo]
        self.birth = f"{discovery_prefix}/status"
        self.node = f"{re.sub('[^a-zA-Z0-9-]+', '_', base)}_{digest(base)}"
        self.configs = self.config("+", "+")
        self.changing = [f"{base}/regions/+/state", f"{base}/regions/+/unusualness", self.unusualness(None)]
        """The states that are retained of what may go, and must then be cleared."""

    def state(self, region: str | None) -> str:
        return f"{self._below(region)}/state"

    def unusualness(self, region: str | None) -> str:
        return f"{self._below(region)}/unusualness"

    def teach(self, region: str | None) -> str:
        return f"{self._below(region)}/teach"

    def config(self, component: str, key: str) -> str:
        return f"{self._prefix}/{component}/{self.node}/{key}/config"

    def _below(self, region: str | None) -> str:
        if region is None:
            return self.base
        return f"{self.base}/regions/{re.sub('[/+#%]', lambda sign: quote(sign[0], safe=''), region)}"


def entities(topics: Topics, state: WatchState, label_keys: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """Each discovery message by its topic. An entity's id comes from a region's id or a label's key, not its name."""
    device = _Device(topics, state)
    device.add_commands()
    suffixes = [(None, ""), *((one.name, f"_{digest(one.id)}") for one in state.regions)]
    for region, suffix in suffixes:
        is_judged = region in state.parts
        if state.mode == "number":
            if is_judged:
                device.add_number(region, suffix)
            continue
        device.add_label(region, suffix)
        if state.usual is not None:
            device.add_inspection(region, suffix)
        if region is None and is_judged:
            device.add_buttons(label_keys)
        elif region is not None and state.labels:
            device.add_select(region, suffix)
    return device.entities


class _Device:
    """With no name of its own, an entity takes the device's, as `sensor.NAME` does."""

    def __init__(self, topics: Topics, state: WatchState) -> None:
        self.entities: dict[str, dict[str, Any]] = {}
        self._topics, self._state, self._release = topics, state, version("edge-cl")

    def add_commands(self) -> None:
        self._add("button", "undo", name="Undo", command_topic=self._topics.undo, icon="mdi:undo")
        # A button always looks as if it had worked, so this tells what became of it.
        outcome = {"state_topic": self._topics.result, "value_template": "{{ value_json.message[:255] }}"}
        self._add("sensor", "result", name="Last command", entity_category="diagnostic", **outcome)

    def add_label(self, region: str | None, suffix: str) -> None:
        key = f"region{suffix}" if suffix else "label"
        self._add(
            "sensor", key, name=region, **self._main(region, _VERDICT if self._state.mode == "inspection" else _LABEL)
        )

    def add_number(self, region: str | None, suffix: str) -> None:
        unit = {"unit_of_measurement": self._state.unit} if self._state.unit else {}
        sensor = self._main(region, _VALUE) | unit
        self._add("sensor", f"value{suffix}", name=region, state_class="measurement", **sensor)
        period = self._state.period
        field = {"min": 0 if period else -_LARGEST_NUMBER, "max": period or _LARGEST_NUMBER, "step": 0.001}
        name = "Teach a value" if region is None else f"Teach: {region}"
        self._add("number", f"teach{suffix}", name=name, mode="box", **field, **unit, **self._teaching(region))

    def add_inspection(self, region: str | None, suffix: str) -> None:
        names = ("Unusual", "Unusualness") if region is None else (f"{region} unusual", f"{region} unusualness")
        verdict = self._showing(region, _IS_UNUSUAL)
        self._add("binary_sensor", f"unusual{suffix}", name=names[0], device_class="problem", **verdict)
        degree = self._showing(region, _UNUSUALNESS) | {"state_topic": self._topics.unusualness(region)}
        self._add("sensor", f"unusualness{suffix}", name=names[1], state_class="measurement", **degree)

    def add_buttons(self, label_keys: Mapping[str, str]) -> None:
        teaching = self._teaching(None)
        self._add("text", "teach", name="Teach a label", max=limits.LABEL_CHARACTERS, **teaching)
        for label in (self._state.labels or [])[: limits.LABEL_BUTTONS]:
            key = f"teach_{digest(label_keys.get(label, label))}"
            self._add("button", key, name=f"Teach: {label}", payload_press=label, **teaching)
        if self._state.usual is not None:
            unusual = teaching | {"command_topic": self._topics.teach_unusual}
            self._add("button", "teach_unusual", name="Teach as unusual", **unusual)

    def add_select(self, region: str, suffix: str) -> None:
        options = [f"({label})" if label.lower() == "none" else label for label in self._state.labels or []]
        options += [UNUSUAL] if self._state.usual is not None else []
        choice = {"state_topic": self._topics.state(region), "value_template": _OPTION, "command_template": _CHOSEN}
        choice |= self._teaching(region)
        self._add(
            "select", f"teach{suffix}", name=f"Teach: {region}", options=options, entity_category="config", **choice
        )

    def _main(self, region: str | None, template: str) -> dict[str, Any]:
        about = {"json_attributes_topic": self._topics.state(region), "icon": _ICONS[self._state.kind]}
        return self._showing(region, template) | about

    def _showing(self, region: str | None, template: str) -> dict[str, Any]:
        topics = self._topics
        availability = [{"topic": topics.status}, {"topic": topics.availability}]
        if region is not None:  # a knock may push one region alone out of the picture
            availability.append({"topic": topics.state(region), "value_template": _IS_IN_VIEW})
        return {"state_topic": topics.state(region), "value_template": template, "availability": availability}

    def _teaching(self, region: str | None) -> dict[str, Any]:
        """It stays available while the source is not, because a camera that was turned must be taught its new view."""
        return {"command_topic": self._topics.teach(region), "icon": "mdi:school"}

    def _add(self, component: str, key: str, **fields: Any) -> None:
        node, release = self._topics.node, self._release
        self.entities[self._topics.config(component, key)] = {
            "availability": [{"topic": self._topics.status}],
            **fields,
            "unique_id": f"{node}_{key}",
            "availability_mode": "all",
            "device": {"identifiers": [node], "name": self._state.name, "model": "edge-cl", "sw_version": release},
            "origin": {"name": "edge-cl", "sw_version": release},
        }


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
