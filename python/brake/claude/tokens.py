"""The most tokens that a text, an image or a PDF is taken to have. brake.ts has the same rules."""

import math
import re
import string
import struct
import zlib
from contextlib import suppress

from brake.budget.estimate import BYTES_PER_TOKEN

MOST_IMAGE_TOKENS = 4_784
PAGE_TOKENS = 3_000 + MOST_IMAGE_TOKENS
"""A PDF's page is sent both as text and as an image."""

_PATCH_PIXELS = 28
# No word is this long, so it is base64, a hash or the like.
_RUN = b"a" * 20
# A digit splits the text around it into short tokens too.
_BYTES_AROUND_A_DIGIT = 3
_IN_A_RUN = f"{string.ascii_letters}{string.digits}+".encode()
_RUNS = bytes.maketrans(_IN_A_RUN, b"a" * len(_IN_A_RUN))
_DIGITS_AND_OTHER_SCRIPTS = string.digits.encode(), bytes(range(128, 256))
_JPEG_FRAMES = (0xC0, 0xC1, 0xC2)
_PAGE = re.compile(rb"/Type\s*/Page\b")
_PACKED_OBJECTS = re.compile(rb"/ObjStm\b.{0,400}?stream\r?\n", re.DOTALL)
_MOST_UNPACKED = 8 << 20
_LEAST_PAGE_BYTES = 2_000
# Claude Code reads no more of a PDF at once, where it can count its pages.
_MOST_GUESSED_PAGES = 10


def text_tokens(data: bytes) -> int:
    """Dense text counts at a token a byte, which no text exceeds."""
    digits, foreign = (len(data) - len(data.translate(None, k)) for k in _DIGITS_AND_OTHER_SCRIPTS)
    in_runs = data.translate(_RUNS).count(_RUN) * len(_RUN)
    dense = min(len(data), in_runs + digits * _BYTES_AROUND_A_DIGIT + foreign)
    return dense + int((len(data) - dense) / BYTES_PER_TOKEN)


def image_tokens(data: bytes) -> int:
    """The start of the file is enough."""
    sides: tuple[int, ...] = ()
    with suppress(struct.error):
        if data.startswith(b"\x89PNG"):
            sides = struct.unpack_from(">II", data, 16)
        at = 2
        while data.startswith(b"\xff\xd8") and not sides:
            kind, length = struct.unpack_from(">xBH", data, at)
            sides = struct.unpack_from(">HH", data, at + 5) if kind in _JPEG_FRAMES else ()
            at += 2 + length
    patches = math.prod(math.ceil(side / _PATCH_PIXELS) for side in sides) if sides else 0
    return min(patches or MOST_IMAGE_TOKENS, MOST_IMAGE_TOKENS)


def pdf_tokens(data: bytes) -> int:
    pages, left = len(_PAGE.findall(data)), _MOST_UNPACKED
    for found in _PACKED_OBJECTS.finditer(data):
        with suppress(zlib.error):
            objects = zlib.decompressobj().decompress(memoryview(data)[found.end() :], left)
            pages += len(_PAGE.findall(objects))
            if (left := left - len(objects)) <= 0:
                break
    return (pages or min(len(data) // _LEAST_PAGE_BYTES + 1, _MOST_GUESSED_PAGES)) * PAGE_TOKENS
