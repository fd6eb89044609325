"""Files for an agent to read, and a count of a request's tokens that goes by its content."""

import base64
import math
import re
import struct
import zlib
from typing import Any

from rig.billing import BYTES_PER_TOKEN

DENSE_BYTES_PER_TOKEN = 1.4
PAGE_TOKENS = 3000 + 1600  # the most text that Anthropic gives for a page, and its picture
_DENSE = re.compile(r"[A-Za-z0-9+/=]{60,}|[^\x00-\x7f]+")


def pdf(pages: int) -> bytes:
    kids = " ".join(f"{n + 3} 0 R" for n in range(pages))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {pages} >>",
        *["<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] >>"] * pages,
    ]
    text, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{each}\nendobj\n"
    size = len(objects) + 1
    trailer = f"trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{len(text)}\n%%EOF\n"
    return f"{text}xref\n0 {size}\n{table}{trailer}".encode()


def png(width: int, height: int) -> bytes:
    def chunk(data: bytes) -> bytes:
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = b"IHDR" + struct.pack(">II5B", width, height, 8, 0, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress(bytes((width + 1) * height))
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(pixels) + chunk(b"IEND")


def tokens(node: Any) -> int:
    """Of any part of a request's body. It knows only the files that this module makes."""
    if isinstance(node, str):
        dense = sum(len(run.encode()) for run in _DENSE.findall(node))
        return int((len(node.encode()) - dense) / BYTES_PER_TOKEN + dense / DENSE_BYTES_PER_TOKEN)
    if isinstance(node, list):
        return sum(map(tokens, node))
    if not isinstance(node, dict):
        return 0
    if node.get("type") == "base64":
        data = base64.b64decode(node["data"])
        if data.startswith(b"%PDF"):
            return data.count(b"/Type /Page ") * PAGE_TOKENS
        sides = struct.unpack(">II", data[16:24]) if data[1:4] == b"PNG" else (1120, 1120)
        return min(math.prod(math.ceil(side / 28) for side in sides), 4784)
    return sum(tokens(value) for key, value in node.items() if key != "signature")
