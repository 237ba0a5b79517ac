"""Pictures: a painted road, or the image of an occupancy map."""

import io
import warnings
from dataclasses import replace

import numpy as np
from PIL import Image, ImageOps

from neurocar_base.errors import InputError
from neurocar_env.tracks.importing.shapes import Picture, TrackFile

MAX_PIXELS = 40_000_000
_SYNTAXES = ("PNG", "JPEG", "BMP", "PPM")  # Pillow's PPM includes PGM


def read_painting(file: TrackFile) -> Picture:
    """A picture without a scale; or the map, if a YAML file of the same stem names this image."""
    from neurocar_env.tracks.importing.files.ros_map import map_beside, read_map  # it imports this module

    if described := map_beside(file.path):
        picture = read_map(described)
        note = f"it is read as the map that {described.path.name} describes; renaming either file changes that"
        return replace(picture, notes=(note, *picture.notes))
    return Picture(kind="a painted picture", unit="drawing", pixels=decoded(file.content))


def decoded(content: bytes) -> np.ndarray:
    """An image file's pixels, as `Picture` holds them."""
    limit = f"the limit is {MAX_PIXELS:,} pixels, so save it smaller"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # the limit here is lower
            image: Image.Image = Image.open(io.BytesIO(content), formats=_SYNTAXES)
        if image.width * image.height > MAX_PIXELS:
            raise InputError(f"the image is {image.width:,} x {image.height:,} pixels; {limit}")
        image = ImageOps.exif_transpose(image)
        if image.mode.startswith("I"):
            # Pillow would clip 16 bits to 8, not scale them.
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return np.asarray(image.convert("RGBA"))
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"the image is too large; {limit}") from None
    except Image.UnidentifiedImageError:
        raise InputError("the image is not a PNG, JPEG, BMP or PGM file") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"the image is damaged: {error}") from None
