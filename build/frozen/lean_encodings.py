"""Stands in for `encodings`, which Python imports before start.py, until more than UTF-8 is needed.

The real package is three files to find and hundreds of aliases to read. start.py calls
`_become_real` before any library is imported.
"""

import codecs
import sys


class _Encoder(codecs.IncrementalEncoder):
    def encode(self, text, final=False):
        return text.encode("utf-8", self.errors)


class _Decoder(codecs.BufferedIncrementalDecoder):
    _buffer_decode = codecs.utf_8_decode


def _search(name):
    if name != "utf_8":
        return _become_real().search_function(name)
    return codecs.CodecInfo(
        codecs.utf_8_encode,
        lambda data, errors="strict": codecs.utf_8_decode(data, errors, True),
        incrementalencoder=_Encoder,
        incrementaldecoder=_Decoder,
        name="utf-8",
    )


def _become_real():
    codecs.unregister(_search)
    del sys.modules["encodings"]
    return __import__("encodings")


codecs.register(_search)
