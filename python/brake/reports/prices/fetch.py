"""Get published prices from a URL or a file."""

import os
from urllib.parse import urlsplit

from brake._core import VERSION

PUBLISHED = "https://genai-prices.pydantic.dev/v1/prices"
_LARGEST = 32 << 20
_TIMEOUT_SECONDS = 20


def fetch(source: str) -> bytes:
    """Raises OSError and ValueError."""
    if _is_url(source):
        data = _download(source)
    else:
        with open(source, "rb") as file:
            data = file.read(_LARGEST + 1)
    if len(data) > _LARGEST:
        raise ValueError(f"it is larger than {_LARGEST >> 20} MB")
    return data


def shown_source(source: str) -> str:
    """Receipts name the source and get shared, so a URL's secrets and a file's folder stay out."""
    if not _is_url(source):
        return os.path.basename(os.path.normpath(source))
    place = source.partition("://")[2].partition("?")[0].partition("#")[0]
    return place.rpartition("@")[2]


def _is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def _download(url: str) -> bytes:
    import ssl
    from http.client import HTTPException
    from urllib.error import HTTPError, URLError
    from urllib.request import Request, urlopen

    import truststore

    if urlsplit(url).username:
        raise ValueError("a URL with a password is not supported; download it and give the file")
    request = Request(url, headers={"User-Agent": f"brake/{VERSION}"})
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        with urlopen(request, timeout=_TIMEOUT_SECONDS, context=context) as response:
            data: bytes = response.read(_LARGEST + 1)
    except HTTPError as error:
        raise OSError(f"the server answered {error.code}") from None
    except URLError as error:
        raise OSError(getattr(error.reason, "strerror", None) or error.reason) from None
    except HTTPException as error:
        raise OSError(f"the request failed ({type(error).__name__})") from None
    return data
