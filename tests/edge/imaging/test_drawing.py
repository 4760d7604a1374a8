import numpy as np
import pytest
from PIL import Image, ImageColor, ImageFont

from edge.imaging import drawing
from edge.imaging.drawing import colour_of, draw_boxes, draw_caption, draw_lines

BLACK = Image.new("RGB", (200, 100))


def test_boxes_and_lines_are_drawn_on_a_copy_in_their_keys_colours():
    boxes = np.array([[20, 40, 80, 90], [120, 40, 200, 100]], np.float32)
    drawn = draw_lines(
        draw_boxes(BLACK, boxes, ["cat", ""], [np.int64(1), "dog"]), [(100, 0, 100, 100)], [""], ["#ffffff"]
    )
    assert drawn.getpixel((20, 70)) == ImageColor.getrgb(drawing.PALETTE[1])
    assert drawn.getpixel((199, 70)) == ImageColor.getrgb(colour_of("dog"))
    assert drawn.getpixel((100, 70)) == (255, 255, 255) and drawn.getpixel((50, 70)) == (0, 0, 0)
    assert drawn.crop((22, 25, 40, 38)).getbbox() and not drawn.crop((122, 25, 140, 38)).getbbox()
    assert BLACK.getbbox() is None


@pytest.mark.parametrize("bitmap_font", [False, True])
def test_any_caption_stays_within_the_picture(bitmap_font, monkeypatch):
    if bitmap_font:
        monkeypatch.setattr(drawing, "_font", lambda _: ImageFont.load_default_imagefont())
    drawn = draw_boxes(BLACK, [(190, 0, 200, 5)], ["猫 café\n90%"], [0])
    assert drawn.getbbox()[0] < 170 and drawn.getbbox()[3] > 8
    assert draw_caption(BLACK, "猫").getbbox()[::3] == (0, 100)


def test_only_a_name_that_says_so_is_green_or_red():
    assert [colour_of(name) for name in ("defect", "Bad", "good")] == [
        drawing.RED,
        drawing.RED,
        drawing.GREEN,
    ]
    assert {colour_of(f"scratch {number}") for number in range(200)} == set(drawing.NEUTRAL)
