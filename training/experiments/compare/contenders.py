"""The networks that can be compared, and where their weights come from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from training.models.baseline import HUB_NAME
from training.models.pretrained import pretrained_network
from training.tasks.classify.tunable import Tunable, tunable


@dataclass(frozen=True)
class Contender:
    name: str
    weights: str
    # From the number of classes to a pretrained network, and from that to its parts.
    build: Callable[[int], Any]
    parts: Callable[[Any], Tunable] = tunable
    teacher: str | None = None


MOBILENET_V2 = Contender("mobilenetv2", HUB_NAME, partial(pretrained_network, "mobilenetv2"))


def s_mobilenet(stem: str) -> Contender:
    build = partial(pretrained_network, "smobilenet", stem=stem)
    return Contender("smobilenet", f"inherited from {HUB_NAME}", build)


def with_teacher(student: Contender, teacher: str) -> Contender:
    return replace(student, name=f"{student.name} + {teacher}", teacher=teacher)
