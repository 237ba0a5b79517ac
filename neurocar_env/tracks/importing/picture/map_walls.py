"""Traces a map's own walls: the outlines of the free space that its road is in. Lengths are pixels.

A grazing ray is far out if a wall is only slightly so, so the steps of the pixels are kept, but for the shortest.
The constants give the fewest walls with which 99% of rays are within two pixels of a march through the image.
"""

import contourpy
import numpy as np
import shapely
from scipy import ndimage

from neurocar_env.tracks.importing.picture.regions import CONTOUR_LEVEL
from neurocar_env.tracks.importing.shapes import Picture
from neurocar_env.tracks.own_walls import check_corner_count

_SHORT_STEP = 3  # the longest step that becomes a slope
_SLOPE_DEPTH = 0.2  # along both axes, by which such a slope lies within the tips of its steps
_STEP_CUT = 0.45  # by which the corner of a longer step moves along it
_CORNER_CUT = 0.05  # the same for any other corner, so that walls do not touch
_SIMPLIFY = 0.25
_DECIMALS = 5  # of a metre; more would only lengthen the files
_UNSEEN_SPECK = 25  # pixels in a patch of unknown space that is taken as a gap between a scan's rays
_AROUND = np.ones((3, 3), bool)


def map_outlines(picture: Picture, line: np.ndarray) -> list[np.ndarray]:
    """Return the rings round the free space that holds the centre line `line`, in metres, with the outer one first."""
    assert picture.free is not None and picture.dark is not None
    labels, _ = ndimage.label(picture.free[::-1])
    columns, rows = ((line - picture.corner) / picture.pixel_size).astype(int).T
    under_line = labels[rows.clip(0, len(labels) - 1), columns.clip(0, labels.shape[1] - 1)]
    region = labels == np.bincount(under_line, under_line > 0).argmax()
    (box,) = ndimage.find_objects(ndimage.maximum_filter(region, 5).view(np.uint8))
    region = _with_light_pixels(region[box], picture.free[::-1][box], picture.dark[::-1][box])
    contours = contourpy.contour_generator(z=np.pad(region, 1), line_type="Separate").lines(CONTOUR_LEVEL)
    check_corner_count(4 * len(contours), "the map")
    rings = sorted((_eased(_pixel_corners(np.asarray(one))) for one in contours), key=lambda ring: -np.ptp(ring[:, 0]))
    space = shapely.make_valid(shapely.Polygon(rings[0], rings[1:]), method="structure")
    space = max(shapely.get_parts(space), key=lambda part: part.area).simplify(_SIMPLIFY)
    corner = picture.corner + np.array([box[1].start, box[0].start]) * picture.pixel_size
    return [
        (shapely.get_coordinates(ring)[:-1] * picture.pixel_size + corner).round(_DECIMALS)
        for ring in shapely.get_rings(space)
    ]


def _with_light_pixels(region: np.ndarray, free: np.ndarray, dark: np.ndarray) -> np.ndarray:
    """Return the region with the light grey that is no wall: the soft rim of a dark wall, and unknown specks."""
    patches, _ = ndimage.label(~free, _AROUND)
    is_speck = np.bincount(patches.ravel()) <= _UNSEEN_SPECK
    is_speck[patches[dark]] = False
    is_rim = ~free & ~dark & ndimage.binary_dilation(dark, _AROUND)
    grown = region | (is_rim & ndimage.binary_dilation(region)) | (is_speck[patches] & ~free)
    return ndimage.binary_propagation(region, mask=grown)


def _pixel_corners(contour: np.ndarray) -> np.ndarray:
    """Return, as complex numbers, the pixels' corners at which a contour of the padded image turns."""
    corners = np.floor((contour[:-1] + contour[1:]) / 2) @ [1, 1j]
    return corners[corners - np.roll(corners, 1) != np.roll(corners, -1) - corners]


def _eased(corners: np.ndarray) -> np.ndarray:
    """Return a ring of pixels' corners, which has free space on its left, with short steps turned to slopes."""
    before, after = corners - np.roll(corners, 1), np.roll(corners, -1) - corners
    is_notch = (before.conj() * after).imag > 0
    shorter, longer = np.sort(np.abs([before, after]), axis=0)
    is_filled = is_notch & ~np.roll(is_notch, 1) & ~np.roll(is_notch, -1) & (shorter == 1) & (longer <= _SHORT_STEP)
    back, on = -np.sign(before), np.sign(after)
    along = np.select([abs(before) > abs(after), abs(before) < abs(after)], [back, on], (back + on) / 2)
    on_slope = np.roll(is_filled, 1) & np.roll(is_filled, -1)
    cut = np.where(shorter == 1, _STEP_CUT, _CORNER_CUT)
    moved = (corners + np.where(on_slope, _SLOPE_DEPTH * (back + on), cut * along))[~is_filled]
    return np.column_stack([moved.real, moved.imag])
