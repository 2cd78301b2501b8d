"""Pictures of how episodes began, and an earlier one laid over the live picture."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from assets.errors import InputError
from sim.task.atomic import write_atomically

_PAGE = b"""<!doctype html><title>Live view</title><img src="live.png" style="max-width: 100%">
<script>setInterval(() => document.images[0].src = "live.png?" + Date.now(), 100)</script>
"""


def png(picture: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "PNG", compress_level=1)
    return file.getvalue()


class StartPictures:
    """They are named after the start's seed, which the trials of a matched pair share."""

    def __init__(self, run: Path, overlay: Path | None = None) -> None:
        """`overlay` is a picture, or an earlier run with the same seed."""
        self._run, self._overlay = run, overlay and overlay.expanduser()
        self.page = run / "live.html"
        if self._overlay is not None and not (self._overlay / "starts").is_dir():
            _open(self._overlay)

    def earlier(self, seed: int) -> Path | None:
        """The picture that this start is to match."""
        runs = filter(None, (self._overlay, self._run))
        paths = [self._overlay, *(run / "starts" / f"{seed}.png" for run in runs)]
        return next((path for path in paths if path is not None and path.is_file()), None)

    def show(self, seed: int, live: np.ndarray) -> None:
        if (earlier := self.earlier(seed)) is not None:
            picture = Image.fromarray(live)
            live = np.asarray(Image.blend(picture, _open(earlier).resize(picture.size), 0.5))
        for path, content in ((self._run / "live.png", png(live)), (self.page, _PAGE)):
            with write_atomically(path) as file:
                file.write(content)

    def keep(self, seed: int, live: np.ndarray) -> None:
        if not (path := self._run / "starts" / f"{seed}.png").exists():
            path.parent.mkdir(exist_ok=True)
            with write_atomically(path) as file:
                file.write(png(live))


def _open(path: Path) -> Image.Image:
    try:
        with Image.open(path) as image:
            return image.convert("RGB")
    except OSError as error:
        raise InputError(
            f"Cannot overlay {path}. Give a picture, or the folder of an earlier deployment."
        ) from error
