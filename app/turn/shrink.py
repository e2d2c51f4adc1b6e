"""Makes a picture fit for a model: upright, opaque, small, and without its metadata.

It is a program, which reads the picture on stdin and writes JSON. In a thread, a hostile picture could not be stopped.
"""

import base64
import io
import json
import math
import os
import resource
import sys

from PIL import Image, ImageOps, ImageStat, UnidentifiedImageError

FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
MEGAPIXELS = 30
PHOTO_MEGAPIXELS = 65  # a JPEG can be unpacked at a fraction of its size
SIDE = 1568  # providers shrink what is larger
PARTS = 5  # of a tall picture
_TALL = 2.5  # times its width; a phone's screen is less
_OVERLAP = 40  # pixels, so that a line of text across a cut is whole in one part
_PNG_BYTES = 500_000
_CPU_S = 10
_MEMORY_MB = 256
_HALVED_FROM = 15_000_000  # pixels; two copies of more would not fit
_BAND = 256  # rows


def shrunk(raw: bytes) -> dict[str, object]:
    """The picture's `parts` and whether it `moves`, or its `problem` as a clause for people."""
    try:
        image: Image.Image = Image.open(io.BytesIO(raw), formats=FORMATS)
    except UnidentifiedImageError:
        return {"problem": "it is not a PNG, JPEG, GIF or WebP picture"}
    is_photo = image.format in ("JPEG", "MPO")
    if image.width * image.height > (limit := PHOTO_MEGAPIXELS if is_photo else MEGAPIXELS) * 1_000_000:
        return {"problem": f"it has over {limit} megapixels"}
    moves = not is_photo and getattr(image, "is_animated", False)
    image.draft(None, (SIDE, SIDE))
    if image.width * image.height > _HALVED_FROM:
        image = _halved(image)
    ImageOps.exif_transpose(image, in_place=True)
    count = min(math.ceil(image.height / max(image.width, SIDE)), PARTS) if image.height > _TALL * image.width else 1
    step, parts = math.ceil(image.height / count), []
    for top in range(0, image.height, step):
        part = (
            image if count == 1 else image.crop((0, max(top - _OVERLAP, 0), image.width, min(top + step, image.height)))
        )
        part = _in_eight_bits(part)
        part.thumbnail((SIDE, SIDE), Image.Resampling.LANCZOS)
        parts.append(_encoded(_opaque(part), is_photo))
    return {"parts": parts, "moves": moves}


def _halved(image: Image.Image) -> Image.Image:
    """The picture at half its size. It goes by bands, since Pillow copies all of one that has transparency."""
    width, height = image.size
    half = Image.new("RGBA", (math.ceil(width / 2), math.ceil(height / 2)))
    for top in range(0, height, _BAND):
        band = image.crop((0, top, width, min(top + _BAND, height)))
        half.paste(_in_eight_bits(band).reduce(2), (0, top // 2))
    half.info["exif"] = image.getexif().tobytes()
    return half


def _in_eight_bits(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # `convert` would clip its 16 bits, and leave it white
        image = image.point(lambda grey: grey / 256).convert("L")
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _opaque(image: Image.Image) -> Image.Image:
    """Its pixels alone. What is light goes on black, or a dark theme's graph would lose its labels."""
    alpha = image.getchannel("A") if image.mode == "RGBA" else None
    is_light = alpha is not None and ImageStat.Stat(image.convert("L"), alpha).mean[0] > 127
    ground = Image.new("RGB", image.size, "black" if is_light else "white")
    ground.paste(image, mask=alpha)
    return ground


def _encoded(image: Image.Image, is_photo: bool) -> tuple[str, str]:
    """Its media type and its base64. PNG keeps text sharp."""
    kind, file = "png", io.BytesIO()
    if not is_photo:
        image.save(file, kind)
    if is_photo or file.tell() > _PNG_BYTES:
        kind, file = "jpeg", io.BytesIO()
        image.save(file, kind, quality=85)
    return f"image/{kind}", base64.b64encode(file.getvalue()).decode()


if __name__ == "__main__":
    os.nice(5)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would store the picture
    resource.setrlimit(resource.RLIMIT_CPU, (_CPU_S, _CPU_S))
    if sys.platform == "linux":  # macOS refuses it
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_MB << 20, _MEMORY_MB << 20))
    Image.MAX_IMAGE_PIXELS = PHOTO_MEGAPIXELS * 1_000_000  # for GIF, which takes its memory on opening
    try:
        result = shrunk(sys.stdin.buffer.read())
    except Image.DecompressionBombError:
        result = {"problem": f"it has over {PHOTO_MEGAPIXELS} megapixels"}
    except MemoryError:
        result = {"problem": f"it takes over {_MEMORY_MB} MB to unpack"}
    json.dump(result, sys.stdout)
