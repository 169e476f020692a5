"""Pictures. `decoding` turns one into pixels."""

from io import BytesIO

from edge_cl.kinds.base import SmallCopy, Wire
from edge_cl.kinds.files import FileKind
from edge_cl.types import Sample

_KEPT_SIDE = 256  # a little more than any built-in backbone reads
_LARGEST_KEPT_SIDE = 1080


class Picture(FileKind):
    name, noun, plural = "picture", "a picture", "pictures"
    forms = "a path, bytes, a Pillow image or an H×W×3 uint8 array"
    usual_formats = "JPEG or PNG"
    formats = {  # noqa: RUF012
        "JPEG": "jpg jpeg jpe jfif mpo",
        "PNG": "png apng",
        "WebP": "webp",
        "GIF": "gif",
        "BMP": "bmp",
        "TIFF": "tif tiff",
        "PPM": "ppm pgm pnm",
        "AVIF": "avif",
        "HEIC": "heic heif",
    }

    def to_wire(self, sample: Sample) -> Wire:
        if not hasattr(sample, "getexif") and not hasattr(sample, "dtype"):
            return self.content(sample)
        from edge_cl.kinds.picture.decoding import lossless_file

        return lossless_file(sample)

    def small_copy(self, sample: Sample, share: float = 1.0) -> SmallCopy:
        from edge_cl.kinds.picture.decoding import open_picture

        side = round(min(_KEPT_SIDE / share, _LARGEST_KEPT_SIDE))
        picture, file = open_picture(sample, side), BytesIO()
        scale = min(1, side / min(picture.size))
        picture.resize((round(scale * picture.width), round(scale * picture.height))).save(file, "JPEG", quality=90)
        return SmallCopy(file.getvalue(), "image/jpeg")

    def example(self, seed: int) -> Sample:
        """A 640×480 JPEG."""
        import numpy as np
        from PIL import Image

        blocks, file = np.random.default_rng(seed).integers(0, 256, (24, 32, 3), np.uint8), BytesIO()
        Image.fromarray(blocks).resize((640, 480)).save(file, "JPEG")
        return file.getvalue()


KIND = Picture()
