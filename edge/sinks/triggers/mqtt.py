"""MQTT, with Home Assistant's discovery."""

from __future__ import annotations

import json
import re
import socket
import ssl
import sys
import threading
from collections.abc import Iterable
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from edge.core.counts import Counts
from edge.core.errors import FIELD_CURE, UserError, require, say
from edge.core.events import Event
from edge.core.results import Row
from edge.sinks.triggers import Action
from edge.sinks.triggers.mqtt_counts import count_sensors
from edge.sinks.triggers.mqtt_name import claim_names

PORTS = {"mqtt": 1883, "mqtts": 8883}
KEEPALIVE_S, FIGURES_EVERY_S = 15, 10
HOME_ASSISTANT_STATUS = "homeassistant/status"
# By the log's column.
SENSORS = {
    "fps": {"name": "FPS", "unit_of_measurement": "fps"},
    "power_w": {"name": "Power", "unit_of_measurement": "W", "device_class": "power"},
    "temperature_c": {"name": "Temperature", "unit_of_measurement": "°C", "device_class": "temperature"},
}


class Broker(NamedTuple):
    host: str
    port: int
    tls: bool
    user: str | None
    password: str | None
    node: str


def parse_broker(address: str) -> Broker:
    """No message repeats the address, as it may hold a password."""
    try:
        url = urlsplit(address if "://" in address else f"mqtt://{address}")
        node = url.path.strip("/") or re.sub(r"[^\w-]", "_", socket.gethostname(), flags=re.ASCII)
        if not url.hostname or url.query or url.fragment or not re.fullmatch(r"[\w-]+", node, re.ASCII):
            raise ValueError
        user, password = (text and unquote(text) for text in (url.username, url.password))
        return Broker(
            url.hostname, url.port or PORTS[url.scheme], url.scheme == "mqtts", user, password, node
        )
    except (KeyError, ValueError):
        raise UserError(
            "--mqtt takes mqtt://USER:PASSWORD@HOST:PORT/NAME, or mqtts://, where only HOST is needed. "
            "NAME has letters, digits, - and _. In a password, @ / ? # are written %40 %2F %3F %23."
        ) from None


class Mqtt(Action):
    """Nothing queues for a broker that is away: the state is retained, and is sent again on connecting."""

    name = "MQTT"
    shows_counts = True
    # A frame may bring many objects at once.
    backlog = 128

    def __init__(
        self, broker: Broker, keys: Iterable[str], camera: str = "", classes: Iterable[str] = ()
    ) -> None:
        """Each event key, or detector's class, is a sensor. `camera` tells it from the machine's others."""
        self._classes = list(classes)
        self._paho, self._broker = require("paho.mqtt.client", FIELD_CURE), broker
        self._names = claim_names(broker.node, broker.port, camera)
        self._lock, self._warned, self._closed, self._figures_due_s = threading.RLock(), False, False, 0.0
        self._values: dict[str, str | None] = dict.fromkeys(keys)
        # The sensors by their keys, and the payloads by the last level of their topics.
        self._sensors = {key: ("state", {"name": key.title()}) for key in self._values}
        self._payloads = {"status": "offline"}
        self._sent: dict[str, str] = {}
        self._connect()

    def _connect(self) -> None:
        """Under the next name. The last will holds the name, so each needs a connection of its own."""
        broker, (self._node, self._claim) = self._broker, next(self._names)
        self._topic = f"smobilenet/{self._node}"
        if self._node != broker.node:
            say(
                f"Publishing to {self._topic}, as another camera has the name {broker.node}. "
                "To choose a name, end the --mqtt address with /NAME."
            )
        self._client = client = self._paho.Client(self._paho.CallbackAPIVersion.VERSION2)
        client.username_pw_set(broker.user, broker.password)
        if broker.tls:
            client.tls_set()
        client.will_set(f"{self._topic}/status", "offline", retain=True)
        client.reconnect_delay_set(1, 10)
        client.on_connect, client.on_message = self._connected, self._heard
        client.on_connect_fail = self._failed
        client.connect_async(broker.host, broker.port, KEEPALIVE_S)
        client.loop_start()

    def _discovery(self, key: str, topic: str, details: dict[str, str]) -> tuple[str, str]:
        device = f"smobilenet_{self._node}"
        config = {
            "unique_id": f"{device}_{key}",
            "state_topic": f"{self._topic}/{topic}",
            "value_template": f"{{{{ value_json.{key} }}}}",
            "availability_topic": f"{self._topic}/status",
            "device": {"identifiers": [device], "name": self._node, "model": "smobilenet"},
            **({"json_attributes_topic": f"{self._topic}/state"} if topic == "state" else {}),
            **details,
        }
        return f"homeassistant/sensor/{device}/{key}/config", json.dumps(config)

    def _connected(self, client: Any, _data: None, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            self._warn(f"refuses us: {reason}")
            return
        self._warned = False
        client.subscribe([(HOME_ASSISTANT_STATUS, 0), (f"{self._topic}/claim", 0)])
        client.publish(f"{self._topic}/claim", self._claim)
        self._send(again=True)

    def _heard(self, client: Any, _data: None, message: Any) -> None:
        """Two boards with one name tell each other their claims, and the later one takes the next name."""
        with self._lock:
            if self._closed or client is not self._client or message.payload == self._claim:
                return
            if message.topic != HOME_ASSISTANT_STATUS and len(message.payload) == len(self._claim):
                # Said on leaving too, so that the other board restores the topics that we overwrote.
                client.publish(message.topic, self._claim)
                if message.payload < self._claim:
                    client.disconnect()
                    self._connect()
                    return
            self._send(again=True)

    def _failed(self, _client: Any, _data: None) -> None:
        # paho passes no reason, but calls this while it handles the error.
        error = sys.exc_info()[1]
        if isinstance(error, ssl.SSLCertVerificationError):
            cure = "Use the host name that is in it; if it is your own, name its file in $SSL_CERT_FILE"
            self._warn(f"has a certificate that is not trusted ({error.verify_message}). {cure}")
        else:
            self._warn(f"does not answer ({error})")

    def _warn(self, fault: str) -> None:
        if not self._warned:
            self._warned = True
            say(f"Warning: the MQTT broker at {self._broker.host}:{self._broker.port} {fault}. Trying on.")

    def _send(self, again: bool = False, **payloads: str) -> None:
        """Publishes what has changed, or everything `again`."""
        with self._lock:
            self._payloads.update(payloads)
            messages = dict(self._discovery(key, *sensor) for key, sensor in list(self._sensors.items()))
            # The status last, so that an earlier run's state is never shown as available.
            for level in sorted(self._payloads, key="status".__eq__):
                messages[f"{self._topic}/{level}"] = self._payloads[level]
            for topic, payload in messages.items():
                if (again or self._sent.get(topic) != payload) and self._client.is_connected():
                    self._client.publish(topic, payload, retain=True)
            self._sent = messages

    def changed(self, event: Event) -> None:
        if event.change:
            # Not retained, or it would fire an automation again whenever that reconnects.
            self._client.publish(f"{self._topic}/event", json.dumps(event.facts()))
            return
        self._values[event.key] = event.value
        if any(value is not None for value in self._values.values()):
            self._send(state=json.dumps({**event.facts(), **self._values}), status="online")
        else:
            self._send(status="offline")

    def counted(self, counts: Counts | None) -> None:
        if counts is None:
            self._send(status="offline")
            return
        sensors = list(count_sensors(counts, self._classes))
        with self._lock:
            self._sensors.update({key: ("counts", details) for key, details, _ in sensors})
            values = {key: 0 for key, (topic, _) in list(self._sensors.items()) if topic == "counts"}
            values.update({key: value for key, _, value in sensors})
            self._send(counts=json.dumps(values), status="online")

    def second(self, row: Row) -> None:
        if row.elapsed_s >= self._figures_due_s:
            self._figures_due_s = row.elapsed_s + FIGURES_EVERY_S
            figures = {key: round(getattr(row, key), 2) for key in SENSORS if getattr(row, key) is not None}
            for key in figures:
                self._sensors[key] = "figures", {**SENSORS[key], "state_class": "measurement"}
            self._send(figures=json.dumps(figures))

    def close(self) -> None:
        self._closed = True
        self._send(status="offline")
        self._client.disconnect()
        self._client.loop_stop()
        self._names.close()
