"""The names by which the installer, the launcher, the service and the camera find each other."""

SERVICE = "smobilenet"
LAUNCHER_VARIABLE = "SMOBILENET_LAUNCHER"
ENGINE_VARIABLE = "SMOBILENET_ENGINE"
# The service names its source this way, which keeps a password off the command line.
SOURCE_VARIABLE = "SMOBILENET_SOURCE"
