"""A picture, however it was saved, reaches the model as its sender sees it."""

import base64
import random

import pytest
from PIL import ExifTags, Image, PngImagePlugin

from app.turn.shrink import shrunk
from tests.support.pictures import opened, plain, saved


def parts(raw):
    found = [(media_type, opened(base64.b64decode(data))) for media_type, data in shrunk(raw)["parts"]]
    assert all(image.get_format_mimetype() == media_type for media_type, image in found)
    return [image for _, image in found]


def near(*colour):
    return pytest.approx(colour, abs=6)


@pytest.mark.parametrize(
    ("size", "sent"), [((64, 48), (64, 48)), ((2880, 1800), (1568, 980)), ((1170, 2532), (725, 1568))]
)
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "WEBP"])
def test_a_picture_is_shrunk_and_never_enlarged(kind, size, sent):
    [image] = parts(plain("red", size, kind))
    assert image.size == sent and image.getpixel((9, 9)) == near(255, 0, 0)


@pytest.mark.parametrize("kind", ["BMP", "TIFF", "EPS", "ICO"])
def test_no_other_format_is_unpacked(kind):
    assert shrunk(plain(kind=kind)) == {"problem": "it is not a PNG, JPEG, GIF or WebP picture"}


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP"])
def test_a_photo_is_turned_upright_and_loses_its_metadata(kind):
    photo, exif, text = Image.new("RGB", (80, 40), "blue"), Image.Exif(), PngImagePlugin.PngInfo()
    photo.paste("red", (0, 0, 40, 40))
    exif.update({ExifTags.Base.Orientation: 6, ExifTags.Base.Artist: "Private"})
    text.add_text("Author", "Private")
    raw = saved(photo, kind, exif=exif, pnginfo=text, comment="Private", xmp=b"Private", icc_profile=b"Private")

    [image] = parts(raw)

    assert b"Private" not in image.fp.getvalue() and not {"exif", "icc_profile"} & image.info.keys()
    assert image.size == (40, 80) and image.getpixel((20, 10)) == near(255, 0, 0)


@pytest.mark.parametrize(("ink", "ground"), [(0, 255), (255, 0)])
@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_ink_on_a_clear_ground_can_still_be_seen(mode, ink, ground):
    graph = Image.new("RGBA", (20, 20), (ink, ink, ink, 0))
    graph.paste((ink, ink, ink, 255), (0, 0, 5, 5))

    [image] = parts(saved(graph.convert(mode)))

    assert (image.getpixel((1, 1)), image.getpixel((15, 15))) == (near(*[ink] * 3), near(*[ground] * 3))


@pytest.mark.parametrize(
    ("mode", "value", "kind", "seen"),
    [
        ("CMYK", (0, 255, 255, 0), "JPEG", (255, 0, 0)),
        ("I;16", 0x8000, "PNG", (128, 128, 128)),
        ("L", 90, "JPEG", (90, 90, 90)),
        ("1", 1, "PNG", (255, 255, 255)),
        ("RGBA", (0, 0, 0, 0), "PNG", (255, 255, 255)),
    ],
)
def test_other_kinds_of_pixel_keep_their_colour(mode, value, kind, seen):
    [image] = parts(saved(Image.new(mode, (20, 20), value), kind))
    assert image.getpixel((5, 5)) == near(*seen)


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP"])
def test_an_animation_gives_its_first_frame_and_says_so(kind):
    first, second = (Image.new("RGB", (20, 20), colour) for colour in ("red", "blue"))
    raw = saved(first, kind, save_all=True, append_images=[second])

    assert shrunk(raw)["moves"] and not shrunk(plain(kind=kind))["moves"]
    assert [image.getpixel((5, 5)) for image in parts(raw)] == [near(255, 0, 0)]


def test_a_tall_screenshot_is_cut_up_so_that_its_text_stays_legible():
    page = Image.new("RGB", (1200, 7000), "red")
    page.paste("blue", (0, 6990, 1200, 7000))

    cut = parts(saved(page))

    assert [image.size for image in cut] == [(1200, 1400), *[(1200, 1440)] * 4]
    assert cut[-1].getpixel((0, 1439)) == (0, 0, 255)
    assert len(parts(plain(size=(10, 100_000)))) == 5


def test_a_very_large_picture_keeps_its_turn_its_clear_ground_and_its_last_row():
    graph, exif = Image.new("RGBA", (5001, 3001)), Image.Exif()
    graph.paste("red", (0, 2900, 5001, 3001))
    exif[ExifTags.Base.Orientation] = 6

    [image] = parts(saved(graph, exif=exif, compress_level=1))

    assert image.size == (941, 1568)
    assert (image.getpixel((0, 1567)), image.getpixel((500, 9))) == (near(255, 0, 0), near(255, 255, 255))


def test_a_png_that_stays_large_goes_as_a_jpeg():
    noise = Image.frombytes("RGB", (600, 600), random.Random(1).randbytes(600 * 600 * 3))
    assert [image.format for image in (*parts(saved(noise)), *parts(plain()))] == ["JPEG", "PNG"]
