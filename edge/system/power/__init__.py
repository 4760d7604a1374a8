"""Power meters, one a file, and the board's temperature and throttling."""

from __future__ import annotations

from dataclasses import dataclass


class NoReading(Exception):
    """A meter is there but gives nothing. The message says why."""


@dataclass(frozen=True)
class Reading:
    power_w: float
    # Only the rails that add up to power_w, in watts.
    rails: dict[str, float]
    covers: str


class PowerMeter:
    name: str
    # Whether this board has the meter's files or program at all.
    present: bool

    def read(self) -> Reading:
        """The power now. Raises NoReading."""
        raise NotImplementedError

    def close(self) -> None:
        pass
