"""The framebuffer as a PNG image."""

from collections.abc import Sequence
from io import BytesIO

from PIL import Image, PngImagePlugin

from lc3hw.extensions.declaration import Framebuffer

_CHANNEL_SHIFTS = (10, 5, 0)  #: of red, green and blue
_INTENSITIES = [level << 3 | level >> 2 for level in range(32)]  #: 5 bits, scaled to 8


def encode_screenshot(memory: Sequence[int], framebuffer: Framebuffer) -> bytes:
    """Return a PNG with one pixel for each word of `framebuffer`."""
    address, width, height = framebuffer
    words = memory[address : address + width * height]
    pixels = bytes(_INTENSITIES[word >> shift & 31] for word in words for shift in _CHANNEL_SHIFTS)
    metadata, file = PngImagePlugin.PngInfo(), BytesIO()
    metadata.add_text("Software", "lc3hw")  # by which a later run may replace the file
    Image.frombytes("RGB", (width, height), pixels).save(file, "PNG", pnginfo=metadata)
    return file.getvalue()
