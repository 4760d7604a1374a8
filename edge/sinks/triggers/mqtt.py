"""MQTT, with Home Assistant's discovery."""

from __future__ import annotations

import contextlib
import json
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from edge.core.counts import Counts, Zones
from edge.core.results import Measure, Row
from edge.pipeline.result import Event
from edge.sinks.triggers import Action, Held
from edge.sinks.triggers.mqtt_address import Broker
from edge.sinks.triggers.mqtt_connection import Connection
from edge.sinks.triggers.mqtt_counts import count_sensors
from edge.sinks.triggers.mqtt_sensors import NOW, Group, Sensor, measure_group, region_group, state_group

FIGURES_EVERY_S = 10
# By then, the broker has sent what an earlier run left.
SWEEP_AFTER_S = 5.0
# Short of what a stop signal allows, so that `offline` is still sent.
LAST_PICTURE_S = 0.4
HOME_ASSISTANT_STATUS = "homeassistant/status"
# By the log's column.
SENSORS = {
    "fps": {"name": "FPS", "unit_of_measurement": "fps"},
    "power_w": {"name": "Power", "unit_of_measurement": "W", "device_class": "power"},
    "temperature_c": {"name": "Temperature", "unit_of_measurement": "°C", "device_class": "temperature"},
}


class Mqtt(Action):
    """The state is retained, and is sent again on every connection."""

    name = "MQTT"
    shows_counts = True
    # A frame may bring many objects at once.
    backlog = 128

    def __init__(
        self, broker: Broker, keys: Iterable[str], camera: str = "", classes: Iterable[str] = ()
    ) -> None:
        """Each of the whole frame's event keys is a sensor, and each of `classes` is counted.

        `camera` tells it from the machine's others.
        """
        self._classes = list(classes)
        self._connection, self._figures_due_s = Connection(broker, camera, self._named, self._heard), 0.0
        self._values: dict[str, str | None] = dict.fromkeys(keys)
        self._groups, self._online = {"state": state_group(self._values, None)}, False
        self._held: Held = {}
        self._zones = Zones()
        # None unless pictures are sent.
        self._pictures: threading.Event | None = None
        # The retained payloads by their topics: ours, and those that an earlier run left.
        self._sent: dict[str, str] = {}
        self._left_over: dict[str, str] = {}
        self._node, self._named_s = "", 0.0
        self._connection.open()

    def _named(self) -> None:
        if self._node != self._connection.node:
            self._node, self._sent, self._left_over = self._connection.node, {}, {}
            self._topic, self._device = self._connection.topic, f"smobilenet_{self._node}"
        self._named_s = time.monotonic()
        self._connection.subscribe(
            HOME_ASSISTANT_STATUS, f"{self._topic}/status", self._config_topic("+", "+")
        )
        self._send(again=True)

    def _heard(self, message: Any) -> None:
        if message.topic.endswith("/config"):
            if message.retain and message.topic == self._picture_discovery()[0]:
                self._left_over[message.topic] = ""
            with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
                state = json.loads(message.payload)["state_topic"]
                if message.retain and state.startswith(f"{self._topic}/"):
                    self._left_over.update({message.topic: "", state: ""})
        # The last will of an earlier connection may come late.
        elif message.topic == HOME_ASSISTANT_STATUS or (message.payload == b"offline" and self._online):
            self._send(again=True)

    def _config_topic(self, key: str, component: str = "sensor") -> str:
        return f"homeassistant/{component}/{self._device}/{key}/config"

    def _entity(self, key: str) -> dict[str, Any]:
        return {
            "unique_id": f"{self._device}_{key}",
            "availability_topic": f"{self._topic}/status",
            "device": {"identifiers": [self._device], "name": self._node, "model": "smobilenet"},
        }

    def _picture_discovery(self) -> tuple[str, str]:
        topic = f"{self._topic}/picture"
        config = {"name": "Picture", "image_topic": topic, "json_attributes_topic": f"{topic}/event"}
        return self._config_topic("picture", "image"), json.dumps({**self._entity("picture"), **config})

    def _discovery(self, key: str, sensor: Sensor) -> tuple[str, str]:
        topic = f"{self._topic}/{sensor.topic}"
        config = {
            **self._entity(key),
            "state_topic": topic,
            "value_template": sensor.template,
            **({"json_attributes_topic": topic} if sensor.attributes else {}),
            **sensor.details,
        }
        return self._config_topic(key), json.dumps(config)

    def _send(self, again: bool = False, online: bool | None = None, **groups: Group) -> None:
        """Publishes what has changed, or everything `again`. What has gone is removed from the broker."""
        with self._connection.lock:
            self._groups.update(groups)
            self._online = self._online if online is None else online
            if not self._connection.named.is_set():
                return
            every = self._groups.values()
            messages = dict(self._discovery(*each) for group in every for each in group.sensors.items())
            messages.update([self._picture_discovery()] if self._pictures else [])
            for group in every:
                messages.update({f"{self._topic}/{level}": text for level, text in group.payloads.items()})
            # The status last, so that an earlier run's state is never shown as available.
            messages[f"{self._topic}/status"] = "online" if self._online else "offline"
            if self._online and time.monotonic() - self._named_s > SWEEP_AFTER_S:
                self._sent, self._left_over = {**self._left_over, **self._sent}, {}
            for topic in self._sent:
                if topic not in messages:
                    self._connection.retain(topic, "")
            for topic, payload in messages.items():
                if again or self._sent.get(topic) != payload:
                    self._connection.retain(topic, payload)
            self._sent = messages

    def changed(self, event: Event) -> None:
        if event.change or event.region:
            self._connection.tell("event", json.dumps(event.facts()))
        elif not self._held:
            self._values[event.key] = event.value
            if any(value is not None for value in self._values.values()):
                self._send(online=True, state=state_group(self._values, event.facts()))
            else:
                self._send(online=False)

    def await_pictures(self) -> threading.Event:
        """The caller sets it after the last."""
        self._pictures = threading.Event()
        self._send()
        return self._pictures

    def send_picture(self, event: Event, jpeg: bytes) -> None:
        self._connection.tell("picture/event", json.dumps(event.facts()))
        self._connection.tell("picture", jpeg)

    def holding(self, held: Held) -> None:
        values = [event.value for its in held.values() for event in its.values() if event and event.value]
        # A class keeps its sensor, at 0, when no region holds it any longer.
        self._held, self._values, self._classes = held, {}, list(dict.fromkeys([*self._classes, *values]))
        self._send(online=bool(values), state=region_group(held, self._classes) if held else Group({}, {}))

    def measured(self, measures: Mapping[str | None, Sequence[Measure]]) -> None:
        self._send(measures=measure_group(measures))

    def counted(self, counts: Counts | None) -> None:
        if counts is None:
            self._send(online=False)
            return
        found = list(count_sensors(counts, self._classes))
        earlier = self._groups.get("counts") if counts.zones == self._zones else None
        sensors = dict(earlier.sensors if earlier else {})
        sensors.update({key: Sensor("counts", key, details) for key, details, _ in found})
        values = {**dict.fromkeys(sensors, 0), **{key: value for key, _, value in found}}
        self._zones = counts.zones
        self._send(online=True, counts=Group(sensors, {"counts": json.dumps(values)}))

    def second(self, row: Row) -> None:
        if row.elapsed_s >= self._figures_due_s:
            self._figures_due_s = row.elapsed_s + FIGURES_EVERY_S
            figures = {key: round(getattr(row, key), 2) for key in SENSORS if getattr(row, key) is not None}
            sensors = dict(self._groups["figures"].sensors if "figures" in self._groups else {})
            sensors.update({key: Sensor("figures", key, {**SENSORS[key], **NOW}) for key in figures})
            self._send(figures=Group(sensors, {"figures": json.dumps(figures)}))

    def close(self) -> None:
        if self._pictures:
            self._pictures.wait(LAST_PICTURE_S)
        self._send(online=False)
        self._connection.close()
