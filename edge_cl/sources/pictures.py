"""Pictures in MQTT messages: a file as it is, as Frigate sends it, or in Base64, as ESPHome often does."""

import base64
import binascii
import re

_FILE = re.compile(rb"\xff\xd8\xff|\x89PNG|RIFF....WEBP", re.DOTALL)
# The same three beginnings.
_ENCODED = re.compile(rb"(?:data:image/\w+;base64,)?(?=/9j/|iVBORw0K|UklGR)")


def picture_in(payload: bytes) -> bytes | None:
    """The JPEG, PNG or WebP file that the message is, if any.

    >>> picture_in(b"/9j/4A=="), picture_in(b"21.5")
    (b'\\xff\\xd8\\xff\\xe0', None)
    """
    if _FILE.match(payload):
        return payload
    if not (prefix := _ENCODED.match(payload)):
        return None
    try:
        return base64.b64decode(payload[prefix.end() :] + b"==")
    except binascii.Error:
        return None
