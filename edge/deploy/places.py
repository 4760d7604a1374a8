"""How the installer, the launcher, the service and the camera find each other."""

from edge.board import ask_program

SERVICE = "smobilenet"
LAUNCHER_VARIABLE = "SMOBILENET_LAUNCHER"
ENGINE_VARIABLE = "SMOBILENET_ENGINE"
# The service names its source and its broker this way, which keeps passwords off the command line.
SOURCE_VARIABLE, MQTT_VARIABLE = SECRET_VARIABLES = "SMOBILENET_SOURCE", "SMOBILENET_MQTT"


def service_runs() -> bool:
    return ask_program("systemctl", "is-active", SERVICE) in ("active", "activating")
