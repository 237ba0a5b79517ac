"""What a player makes of a video file."""

import av
import numpy as np
import pytest

from neurocar.media.encoder import canvas, video_writer

COLOURS = [(220, 40, 40), (40, 200, 60), (40, 70, 220), (250, 200, 30), (0, 0, 0), (255, 255, 255)]
BT709, BT601, LIMITED = 1, 5, 1  # as H.273 and FFmpeg number them
RED_AND_BLUE_SHARES = {BT709: (0.2126, 0.0722), BT601: (0.299, 0.114)}


def film(path):
    surface = canvas((64 * len(COLOURS), 64))
    for place, colour in enumerate(COLOURS):
        surface.fill(colour, (64 * place, 0, 64, 64))
    with video_writer(path, surface.get_size()) as add:
        for _ in range(5):
            add(surface)
    return path


def middles(plane):
    rows = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)
    patch = plane.width // len(COLOURS)
    return rows[plane.height // 2, patch // 2 : plane.width : patch].astype(float)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("ending", "matrix"), [("mp4", BT709), ("webm", BT601)])
def test_decoding_by_the_tags_gives_the_drawn_colours(tmp_path, ending, matrix):
    with av.open(str(film(tmp_path / f"patches.{ending}"))) as container:
        tags = container.streams.video[0].codec_context
        assert (tags.colorspace, tags.color_primaries, tags.color_trc) == (matrix, BT709, BT709)
        *_, frame = container.decode(video=0)
    assert (frame.colorspace, frame.color_range) == (matrix, LIMITED)
    y, u, v = map(middles, frame.planes)
    (kr, kb), luma = RED_AND_BLUE_SHARES[matrix], (y - 16) / 219
    red, blue = luma + 2 * (1 - kr) * (v - 128) / 224, luma + 2 * (1 - kb) * (u - 128) / 224
    green = (luma - kr * red - kb * blue) / (1 - kr - kb)
    np.testing.assert_allclose(255 * np.stack([red, green, blue], axis=1), COLOURS, atol=3)


def test_an_mp4_has_its_index_first(tmp_path):
    content = film(tmp_path / "patches.mp4").read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
