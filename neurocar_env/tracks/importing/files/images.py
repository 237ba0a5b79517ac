"""Reads images: a painted road, or a ROS occupancy map with the YAML file that gives its resolution and place."""

import io
import warnings
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import yaml
from PIL import Image, ImageOps

from neurocar_base.errors import InputError
from neurocar_base.files import read_bytes
from neurocar_env.tracks.importing.shapes import MAX_FILE_MB, Picture, TrackFile

MAX_PIXELS = 40_000_000
MAX_YAML_KB = 64
_IMAGE_FORMATS = ("PNG", "JPEG", "BMP", "PPM")  # Pillow's PPM includes PGM
_DEFAULTS = {"origin": [0, 0, 0], "negate": 0, "free_thresh": 0.196, "occupied_thresh": 0.65}
_LIGHTEST_WALL = 128  # the grey up to which f1tenth_gym takes a pixel as occupied
_UNKNOWN = 205  # the grey in which ROS saves space that it has not seen


def read_painting(file: TrackFile) -> Picture:
    """Return an image as a painting with no scale, or as a map if a YAML file of the same stem names it."""
    if described := _map_beside(file.path):
        picture = read_map(described)
        note = f"it is read as the map that {described.path.name} describes; renaming either file changes that"
        return replace(picture, notes=(note, *picture.notes))
    return Picture(kind="a painted picture", unit="drawing", pixels=_decoded(file.content))


def read_map(file: TrackFile) -> Picture:
    """Return the picture that a map's YAML file describes, with a mask of its free pixels."""
    fields = _DEFAULTS | _fields(file.content)
    resolution = _number(fields.get("resolution"), "resolution")
    if resolution <= 0:
        raise InputError(f"the map's resolution is metres per pixel, and must be above 0, not {resolution:g}")
    origin = fields["origin"]
    if not isinstance(origin, list) or len(origin) not in (2, 3):
        raise InputError("the map's origin must be [x, y, yaw]")
    x, y, *yaw = (_number(value, "origin") for value in origin)
    pixels = _decoded(read_bytes(_image_path(file.path, str(fields["image"])), MAX_FILE_MB))
    free, dark = _free_and_dark(pixels, fields)
    return Picture(
        kind="an occupancy map",
        pixels=pixels,
        pixel_size=resolution,
        corner=(x, y),
        free=free,
        dark=dark,
        notes=("the yaw of its origin is left out, which turns the road and keeps its shape",) if any(yaw) else (),
    )


def _decoded(content: bytes) -> np.ndarray:
    """Return an image file's pixels, as `Picture` holds them."""
    limit = f"the limit is {MAX_PIXELS:,} pixels, so save it smaller"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # the limit here is lower
            image: Image.Image = Image.open(io.BytesIO(content), formats=_IMAGE_FORMATS)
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


def _map_beside(image: Path) -> TrackFile | None:
    """Return the YAML file of the same stem that names this image, if there is one."""
    for path in (image.with_suffix(".yaml"), image.with_suffix(".yml")):
        if path.is_file():
            content = read_bytes(path, MAX_FILE_MB)
            # A faulty YAML file that mentions the image is an error: ignoring it would lose the map's scale.
            if image.name.encode() in content and PureWindowsPath(_fields(content)["image"]).name == image.name:
                return TrackFile(path, content)
    return None


def _fields(content: bytes) -> dict[str, Any]:
    if len(content) > MAX_YAML_KB * 1000:
        raise InputError(f"the map's YAML has {len(content) / 1000:.0f} kB; the limit is {MAX_YAML_KB} kB")
    # Merge keys multiply a file's size at each level, and a map has no use for them.
    try:
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(content)):
            raise yaml.YAMLError("it has an alias; write the value out")
        fields = yaml.safe_load(content)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"the map's YAML cannot be read: {' '.join(str(error).split())}") from None
    if not isinstance(fields, dict) or not isinstance(fields.get("image"), str):
        raise InputError("a YAML track is a ROS map, with `image` and `resolution`, and this one names no image")
    return fields


def _number(value: Any, name: str) -> float:
    try:
        number = float(value)  # YAML takes 5e-2 for text
    except (TypeError, ValueError, OverflowError):
        number = np.nan
    if not np.isfinite(number):
        raise InputError(f"the map's {name} " + ("is missing" if value is None else f"has {value!r}, not a number"))
    return number


def _image_path(described_in: Path, name: str) -> Path:
    """Find a map's image. ROS often saves the path that it had on the robot, so also look beside the YAML file."""
    for path in (described_in.parent / name, described_in.parent / PureWindowsPath(name).name):
        if path.is_file():
            return path
    raise InputError(f"the map's image {name!r} is not there; put it beside the YAML file")


def _free_and_dark(pixels: np.ndarray, fields: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """Return the masks that `Picture` has for a map."""
    negate, free, occupied = (_number(fields[name], name) for name in ("negate", "free_thresh", "occupied_thresh"))
    if not 0 <= free <= occupied <= 1:
        raise InputError("the map's thresholds must keep to 0 <= free_thresh <= occupied_thresh <= 1")
    greys = np.arange(3 * 255 + 1) / 3
    if fields.get("mode") == "raw":
        is_free, is_dark = greys / 100 < free, greys >= 50
    else:
        is_free = (greys if negate else 255 - greys) / 255 <= free
        is_dark = (255 - greys if negate else greys) <= _LIGHTEST_WALL
        # ROS 2 saves a free_thresh of 0.25, under which its own grey for unknown space would be free.
        is_free[3 * _UNKNOWN] = False
    sums = pixels[..., 0].astype(np.uint16) + pixels[..., 1] + pixels[..., 2]
    is_opaque = pixels[..., 3] >= 128
    return is_free[sums] & is_opaque, (is_dark & ~is_free)[sums] | ~is_opaque
