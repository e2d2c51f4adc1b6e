"""Pictures as files."""

import io
import struct
import zlib

from PIL import Image


def saved(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def plain(colour="red", size=(64, 48), kind="PNG"):
    return saved(Image.new("RGB", size, colour), kind)


def opened(data):
    return Image.open(io.BytesIO(data))


def colours(request):
    """The first pixel of each picture that the model got."""
    return [opened(data).getpixel((0, 0)) for _, data in request.pictures]


def bomb(side):
    """A small PNG whose header asks for four bytes for each of `side` by `side` pixels."""
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 6, 0, 0, 0)
    small = plain()
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]
