"""The real Home Assistant core with only its MQTT integration, driven by JSON lines. It opens no port.

usage: python home_assistant_core.py CONFIG_FOLDER BROKER_PORT USER PASSWORD   (in Home Assistant's own environment)
in:    {"do": "states"} | {"do": "changes"} | {"do": "call", "service": "button.press", "data": {...}}
       | {"do": "delete_device", "entity": ONE_OF_ITS_ENTITIES}
out:   one JSON line when it is ready, then one for each request. The end of input stops it cleanly.
"""

import asyncio
import json
import logging
import sys

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.helpers import device_registry, entity_registry
from homeassistant.setup import async_setup_component


async def start(folder, port, username, password):
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await loader.async_get_custom_components(hass)
    await bootstrap.async_load_base_functionality(hass)
    # MQTT wants these only for uploading certificates. They would listen on every interface.
    hass.config.components.update({"http", "file_upload"})
    assert await async_setup_component(hass, "homeassistant", {})
    changes = []

    @core.callback
    def record(event):
        changes.append([event.data["entity_id"], getattr(event.data["new_state"], "state", None)])

    hass.bus.async_listen("state_changed", record)
    if hass.config_entries.async_entries("mqtt"):
        assert await async_setup_component(hass, "mqtt", {})
    else:
        entry = config_entries.ConfigEntry(
            domain="mqtt",
            title="test",
            data={
                "broker": "127.0.0.1",
                "port": int(port),
                "username": username,
                "password": password,
                "protocol": "5",
            },
            options={},
            version=2,
            minor_version=1,
            source="user",
            unique_id=None,
            discovery_keys={},
            subentries_data=None,
        )
        await hass.config_entries.async_add(entry)
    await hass.async_start()
    return hass, changes


async def main():
    hass, changes = await start(*sys.argv[1:])
    print(json.dumps({"version": core.__version__, "components": sorted(hass.config.components)}), flush=True)
    while line := await asyncio.to_thread(sys.stdin.readline):
        request, answer = json.loads(line), None
        if request["do"] == "states":
            answer = {one.entity_id: {"state": one.state, **one.attributes} for one in hass.states.async_all()}
        elif request["do"] == "delete_device":
            device = entity_registry.async_get(hass).async_get(request["entity"]).device_id
            device_registry.async_get(hass).async_remove_device(device)
        elif request["do"] == "changes":
            answer, changes[:] = list(changes), []
        else:
            await hass.services.async_call(*request["service"].split("."), request["data"], blocking=True)
        print(json.dumps(answer, default=str), flush=True)
    await hass.async_stop()


logging.basicConfig(level=logging.WARNING)
asyncio.run(main())
