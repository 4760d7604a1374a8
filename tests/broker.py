"""A real Mosquitto on loopback."""

import contextlib
import os
import shutil
import socket
import subprocess

import paho.mqtt.client as paho

from tests.helpers import eventually

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")


class Broker:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url, self._config = f"mqtt://me:p%40ss@127.0.0.1:{self.port}/shed", folder / "mosquitto.conf"
        subprocess.check_call(["mosquitto_passwd", "-c", "-b", folder / "passwords", "me", "p@ss"])
        self._config.write_text(
            f"user root\nlistener {self.port} 127.0.0.1\npassword_file {folder / 'passwords'}\n"
        )

    @contextlib.contextmanager
    def running(self):
        """Gives the last message of each topic, and a client."""
        heard, client = {}, paho.Client(paho.CallbackAPIVersion.VERSION2)
        client.username_pw_set("me", "p@ss")
        client.on_connect = lambda *_: client.subscribe("#")
        client.on_message = lambda _, __, message: heard.update(
            {message.topic: message.payload.decode(errors="surrogateescape")}
        )
        with subprocess.Popen([MOSQUITTO, "-c", self._config], stderr=subprocess.DEVNULL) as process:
            try:
                eventually(self._answers)
                client.connect("127.0.0.1", self.port)
                client.loop_start()
                yield heard, client
            finally:
                client.disconnect()
                client.loop_stop()
                process.kill()

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
