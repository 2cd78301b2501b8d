import io

import numpy as np
import pytest
from PIL import Image, ImageSequence

from assets.errors import InputError
from sim.runs.animation import encode_animation

FRAMES = np.stack([np.full((24, 32, 3), (60 * i, 90, 200), np.uint8) for i in range(4)])


@pytest.mark.parametrize("format", ["webp", "gif"])
def test_an_animation_plays_its_frames_in_order_and_holds_the_last(format):
    animation = Image.open(io.BytesIO(encode_animation(FRAMES, fps=10, format=format)))
    assert (animation.format.lower(), animation.info["loop"]) == (format, 0)
    durations = []
    for frame, expected in zip(ImageSequence.Iterator(animation), FRAMES, strict=True):
        np.testing.assert_allclose(np.asarray(frame.convert("RGB"), float), expected, atol=15)
        durations.append(frame.info["duration"])
    assert durations == [100, 100, 100, 1100]


@pytest.mark.parametrize("frames", [[], FRAMES / 255, [FRAMES[0], FRAMES[1, :8]]])
def test_unusable_frames_are_refused(frames):
    with pytest.raises(InputError):
        encode_animation(frames)
