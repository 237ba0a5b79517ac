"""Sorts a painting's pixels by its few main colours."""

from itertools import combinations

import numpy as np

_MOST_COLOURS = 6
_DISTINCT = 40  # the least distance between two colours, whose channels run to 255
_LEAST_SHARE = 2e-4  # of the pixels, for a main colour
_INSET = 0.02  # of the picture's size: the ground is sampled inside any frame
_LEVELS = 17.0 * (np.arange(1 << 16)[:, None] >> np.array([0, 4, 8, 12]) & 15)
# A pixel's code has 4 bits for each channel, and this is each code's colour.
# What is transparent has one colour, whatever its other channels hold.
_COLOURS = np.column_stack([_LEVELS[:, :3] * _LEVELS[:, 3:] / 255, _LEVELS[:, 3]])


def layers(pixels: np.ndarray) -> list[np.ndarray]:
    """Return a mask for each main colour. The first is the ground's, which is the commonest round the border."""
    codes = np.zeros(pixels.shape[:2], np.uint16)
    for channel in range(4):
        codes |= (pixels[..., channel] >> 4).astype(np.uint16) << 4 * channel
    main = _main_colours(codes)
    distances = np.array([np.linalg.norm(_COLOURS - colour, axis=1) for colour in main])
    nearest = distances.argmin(axis=0).astype(np.uint8)
    if len(main) > 1:
        # A faint pixel is not ground, or the ground would leak through an anti-aliased hairline.
        faint = (nearest == 0) & (distances[0] > np.maximum(distances[1:].min(axis=0) / 3, 1.5 * _DISTINCT))
        nearest[faint] = 1 + distances[1:, faint].argmin(axis=0)
        # A small mark, such as a start line, may have no main colour. It is in no layer.
        blends = [_from_blends(first, second) for first, second in combinations(main, 2)]
        nearest[np.min(blends, axis=0) > 1.5 * _DISTINCT] = len(main)
    sorted_pixels = nearest[codes]
    return [sorted_pixels == index for index in range(len(main))]


def _from_blends(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return how far each code's colour is from the line through two colours, on which their blends lie."""
    along = (second - first) / np.linalg.norm(second - first)
    offsets = _COLOURS - first
    return np.linalg.norm(offsets - np.outer(offsets @ along, along), axis=1)


def _main_colours(codes: np.ndarray) -> list[np.ndarray]:
    top, left = (int(_INSET * size) for size in codes.shape)
    border = np.concatenate([codes[top], codes[-1 - top], codes[:, left], codes[:, -1 - left]])
    main = [_COLOURS[np.bincount(border).argmax()]]
    # Only flat areas count, since the blends along an edge are no colour of their own.
    corner = codes[:-2:2, :-2:2]
    flat = corner[(corner == codes[2::2, :-2:2]) & (corner == codes[:-2:2, 2::2]) & (corner == codes[2::2, 2::2])]
    counts = np.bincount(flat, minlength=len(_COLOURS))
    common = np.flatnonzero(counts > _LEAST_SHARE * corner.size)
    for colour in _COLOURS[common[np.argsort(-counts[common], kind="stable")]]:
        if len(main) < _MOST_COLOURS and np.linalg.norm(main - colour, axis=1).min() > _DISTINCT:
            main.append(colour)
    # Thin lines have no flat area.
    used = _COLOURS[np.bincount(codes.ravel(), minlength=len(_COLOURS)) > 0]
    farthest = used[np.linalg.norm(used - main[0], axis=1).argmax()]
    if np.linalg.norm(main - farthest, axis=1).min() > (_DISTINCT if len(main) == 1 else 3 * _DISTINCT):
        main.append(farthest)
    return main
