"""Each arrival's picture over MQTT."""

from __future__ import annotations

from collections.abc import Collection

from edge.pipeline.result import Event
from edge.sinks.triggers import Action
from edge.sinks.triggers.mqtt import Mqtt


class MqttPictures(Action):
    """An action of its own, so that the states do not wait for a picture."""

    name = "Sending pictures over MQTT"

    def __init__(self, mqtt: Mqtt, only: Collection[str]) -> None:
        self._mqtt, self.only = mqtt, only
        self._ended = mqtt.await_pictures()

    def changed(self, event: Event) -> None:
        if photo := event.photo():
            self._mqtt.send_picture(event, photo.jpeg)

    def close(self) -> None:
        self._ended.set()
