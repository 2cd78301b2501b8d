"""Encodes frames as small animations."""

import io
from collections.abc import Iterable
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from assets.errors import InputError


def encode_animation(
    frames: Iterable[NDArray],
    *,
    fps: float = 12.0,
    hold: float = 1.0,
    format: Literal["webp", "gif"] = "webp",
) -> bytes:
    """A looping animation of uint8 frames of shape (H, W, 3), or (H, W) for grey.

    The last frame, which shows the outcome, stays for `hold` [s] longer than the others.
    """
    images = [_to_image(frame) for frame in frames]
    if len({image.size for image in images}) != 1:
        raise InputError("An animation needs at least one frame, and all of the same size.")
    if not 0 < fps <= 50:
        raise InputError(f"fps must be above 0 and at most 50, which browsers play; got {fps}.")
    milliseconds = [round(1000 / fps)] * len(images)
    milliseconds[-1] += round(1000 * hold)
    file = io.BytesIO()
    images[0].save(
        file,
        format,
        save_all=True,
        append_images=images[1:],
        duration=milliseconds,
        loop=0,
        quality=75,
    )
    return file.getvalue()


def _to_image(frame: NDArray) -> Image.Image:
    if frame.dtype != np.uint8 or frame.ndim < 2 or frame.shape[2:] not in ((), (3,)):
        raise InputError(
            f"A frame must be uint8 of shape (H, W, 3) or (H, W), got {frame.dtype} {frame.shape}."
        )
    return Image.fromarray(frame)
