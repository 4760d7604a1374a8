from edge.core.counts import Region
from edge.core.regions import ByRegion
from edge.imaging.drawing import PALETTE
from edge.sinks.overlay import key_of, marks
from tests.edge.sinks import result


def test_many_regions_are_told_apart_by_colours_that_the_key_explains():
    regions = {Region(str(n), (0, 0, 1, 1)): result(f"class {n}") for n in range(len(PALETTE))}
    frame = result("any")._replace(prediction=ByRegion(regions))
    key = dict(key_of(frame, None))
    assert sorted(key.values()) == sorted(PALETTE)
    assert all(mark.colour == key[f"class {mark.caption}"] for mark in marks(frame))
