"""Runs Home Assistant's core with only MQTT and what that depends on, in Home Assistant's own Python.

python home_assistant.py FOLDER BROKER_URL

Each line of input is answered with a line of JSON: the entities, and the warnings logged so far.
It stops when the input ends.
"""

import asyncio
import base64
import json
import logging
import sys
from logging.handlers import BufferingHandler
from urllib.parse import unquote, urlsplit

from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.components.http.config import async_get_and_load_store
from homeassistant.helpers import device_registry, entity_registry
from homeassistant.setup import async_setup_component

CONFIG = {"http": {"server_host": ["127.0.0.1"]}}
# These warn that a quicker zlib is missing, and that there is only a loopback.
UNRELATED = ("aiohttp_fast_zlib", "homeassistant.components.network")


async def start(folder, broker):
    """`hass` itself would add the frontend, analytics and a hundred other integrations."""
    hass = core.HomeAssistant(folder)
    loader.async_setup(hass)
    hass.config.skip_pip = True
    hass.config_entries = config_entries.ConfigEntries(hass, CONFIG)
    await loader.async_get_custom_components(hass)
    assert await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    for integration in ("homeassistant", "network", "mqtt"):
        assert await async_setup_component(hass, integration, CONFIG)
    if not hass.config_entries.async_entries("mqtt"):
        await (await async_get_and_load_store(hass)).async_promote_pending()
        await add_broker(hass, urlsplit(broker))
    await hass.async_start()
    await hass.async_block_till_done()
    return hass


async def add_broker(hass, url):
    """As a user fills in the form."""
    form = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
    answers = {
        "broker": url.hostname,
        "port": url.port,
        "username": url.username,
        "password": unquote(url.password),
        "other_settings": {"set_ca_cert": "off", "set_client_cert": False},
    }
    done = await hass.config_entries.flow.async_configure(form["flow_id"], answers)
    assert done["type"] == "create_entry", done


async def entities(hass):
    found = []
    for entry in list(entity_registry.async_get(hass).entities.values()):
        if state := hass.states.get(entry.entity_id):
            device = device_registry.async_get(hass).async_get(entry.device_id)
            found.append({**state.as_dict(), "device": device and device.name})
            if entry.domain == "image" and (image := hass.data["image"].get_entity(entry.entity_id)):
                found[-1]["picture"] = base64.b64encode(await image.async_image() or b"").decode()
    return found


async def main(folder, broker):
    logged = BufferingHandler(sys.maxsize)
    logging.basicConfig(handlers=[logged, logging.StreamHandler()])
    for name in UNRELATED:
        logging.getLogger(name).setLevel(logging.ERROR)
    hass = await start(folder, broker)
    while await asyncio.to_thread(sys.stdin.readline):
        warnings = [f"{record.name}: {record.getMessage()}" for record in logged.buffer]
        print(json.dumps({"entities": await entities(hass), "warnings": warnings}), flush=True)
    await hass.async_stop()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
