"""A line of JSON on standard output for each change."""

from __future__ import annotations

import json
import os
import sys

from edge.sinks.triggers import Action, Change


class JsonLines(Action):
    name = "--events"
    backlog = 1000

    def __init__(self) -> None:
        self._descriptor = sys.stdout.fileno()

    def changed(self, change: Change) -> None:
        # Not `print`: blocked on a full pipe, it would hold a lock that the exit needs.
        os.write(self._descriptor, json.dumps(change.facts()).encode() + b"\n")
