"""A connection to the broker, under a name that no other camera has."""

from __future__ import annotations

import ssl
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from edge.core.errors import FIELD_CURE, require, say
from edge.sinks.triggers.mqtt_address import Broker
from edge.sinks.triggers.mqtt_name import Claims, claim_names

KEEPALIVE_S = 15
# By then, any running board has repeated its claim.
CLAIM_AFTER_S = 5.0
# Events wait this long for a name. An older one would fire an automation too late.
STALE_S, MOST_WAITING = 10.0, 128
# How long closing waits for a name, and then for the broker to let go.
LAST_CLAIM_S, LEAVING_S = 2.0, 0.2


class Connection:
    """Nothing may be published until it is `named`. The callbacks are made with its `lock` held."""

    def __init__(
        self, broker: Broker, camera: str, on_named: Callable[[], None], on_message: Callable[[Any], None]
    ) -> None:
        """`camera` tells it from the machine's others."""
        self._paho, self._broker = require("paho.mqtt.client", FIELD_CURE), broker
        self._names = claim_names(broker.node, broker.port, camera)
        self._on_named, self._on_message = on_named, on_message
        self.lock, self.named, self._gone = threading.RLock(), threading.Event(), threading.Event()
        self._waiting: deque[tuple[float, str, str | bytes]] = deque(maxlen=MOST_WAITING)
        self._warned = self._closed = False

    def open(self) -> None:
        """Under the next name. The last will holds the name, so each needs a connection of its own."""
        broker, (self.node, claim) = self._broker, next(self._names)
        self.topic, self._claims = f"smobilenet/{self.node}", Claims(claim)
        self._subscribed = [f"{self.topic}/claim/+"]
        self.named.clear()
        if self.node != broker.node:
            say(
                f"Publishing to {self.topic}, as another camera has the name {broker.node}. "
                "To choose a name, end the --mqtt address with /NAME."
            )
        self._client = client = self._paho.Client(self._paho.CallbackAPIVersion.VERSION2)
        client.username_pw_set(broker.user, broker.password)
        if broker.tls:
            client.tls_set()
        client.will_set(f"{self.topic}/status", "offline", retain=True)
        client.reconnect_delay_set(1, 10)
        client.on_connect, client.on_message = self._connected, self._heard
        client.on_connect_fail, client.on_disconnect = self._failed, self._lost
        client.connect_async(broker.host, broker.port, KEEPALIVE_S)
        client.loop_start()

    def subscribe(self, *topics: str) -> None:
        self._subscribed = list({*self._subscribed, *topics})
        self._client.subscribe([(topic, 0) for topic in topics])

    def retain(self, topic: str, payload: str) -> None:
        self._client.publish(topic, payload, retain=True)

    def tell(self, level: str, payload: str | bytes) -> None:
        """Not retained, or it would fire an automation again whenever that reconnects."""
        with self.lock:
            if self.named.is_set():
                self._client.publish(f"{self.topic}/{level}", payload)
            else:
                self._waiting.append((time.monotonic(), level, payload))

    def _connected(self, client: Any, _data: None, _flags: Any, reason: Any, _properties: Any) -> None:
        with self.lock:
            if reason.is_failure:
                self._warn(f"refuses us: {reason}")
            elif self._closed or client is not self._client:
                client.disconnect()
            else:
                self._warned, self._claims = False, Claims(self._claims.own)
                self.subscribe(f"{self.topic}/claim/+")
                self._claim()
                timer = threading.Timer(CLAIM_AFTER_S, self._take_name, [self._claims])
                timer.daemon = True
                timer.start()

    def _lost(self, client: Any, *_: object) -> None:
        with self.lock:
            if client is self._client:
                self.named.clear()
                if self._closed:
                    self._gone.set()

    def _claim(self) -> None:
        self.retain(f"{self.topic}/claim/{self._claims.own}", "claimed")

    def _heard(self, client: Any, _data: None, message: Any) -> None:
        with self.lock:
            if self._closed or client is not self._client:
                return
            if not message.topic.startswith(f"{self.topic}/claim/"):
                self._on_message(message)
                return
            claims = self._claims
            repeat = claims.hear(message.topic.rpartition("/")[2], bool(message.payload), message.retain)
            if claims.outranked:
                self._leave()
                self.open()
            elif repeat:
                self._claim()
            elif self.named.is_set() and not message.payload:
                # A board that did not hear us in time may have published.
                self._on_named()
            elif claims.alone:
                self._take_name(claims)

    def _take_name(self, claims: Claims) -> None:
        """Any other claims are by now those of boards that have gone."""
        with self.lock:
            current = claims is self._claims and self._client.is_connected() and not self._closed
            if self.named.is_set() or not current:
                return
            self.named.set()
            for claim in claims.others:
                self.retain(f"{self.topic}/claim/{claim}", "")
            self._on_named()
            while self._waiting:
                since_s, level, payload = self._waiting.popleft()
                if time.monotonic() - since_s < STALE_S:
                    self.tell(level, payload)

    def _leave(self) -> None:
        self.retain(f"{self.topic}/claim/{self._claims.own}", "")
        # A connection that is closed with messages unread is reset, and the broker then sends its will.
        self._client.on_unsubscribe = lambda client, *_: client.disconnect()
        self._client.unsubscribe(self._subscribed)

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

    def close(self) -> None:
        """A short run may still be waiting for its name."""
        if not self._warned:
            self.named.wait(LAST_CLAIM_S)
        with self.lock:
            self._closed, connected = True, self._client.is_connected()
            self._leave()
        if connected:
            self._gone.wait(LEAVING_S)
        self._client.disconnect()
        self._client.loop_stop()
        self._names.close()
