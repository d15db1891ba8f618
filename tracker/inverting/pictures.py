"""Reads a demonstration from a picture file, and shows it beside a result."""

import logging
import math
import struct
import warnings
from collections.abc import Iterator
from textwrap import fill
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from tracker.files import opened
from tracker.limits import MAX_FILE_BYTES, MAX_FRAMES
from tracker.sim.contract import Bytes, Parameters, PictureModel
from tracker.sim.inputs import TrackerError
from tracker.tables.sheets import locating_errors
from tracker.workspace import PathLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger("tracker")

MAX_PIXELS = 50_000_000  # of one frame
MAX_ANIMATION_PIXELS = 500_000_000  # the last frames can only be had by decoding them all
MAX_ENLARGEMENT = 7  # a bird is then less than two pixels long
MAX_STRETCH = 2

_NOTICEABLE_STRETCH = 1.1
_FAINT = 16  # shades this close, out of 255, can be no more than a JPEG's noise
_TOO_MANY_PIXELS = f"it is past the limit of {MAX_PIXELS:,} pixels. Shrink it."
_CAPTION_LENGTH = 48


def read_demonstration(source: PathLike, model: PictureModel, parameters: Parameters) -> Bytes:
    """RGB frames [frames, height, width, 3] as the model would draw them, for `model.measure`."""
    with opened(source, MAX_FILE_BYTES) as file:
        count, height, width, _ = model.pictures(parameters, 0).shape
        with locating_errors(source, has_lines=False):
            frames = []
            for frame in _last_frames(file, count):
                stretch = _check_shape(frame, width, height)
                picture = np.asarray(_as_rgb(frame).resize((width, height), Image.Resampling.LANCZOS))
                if np.ptp(picture, axis=(0, 1)).max() < _FAINT:
                    raise TrackerError("the picture is blank. Give one that shows the behaviour.")
                frames.append(model.redraw(parameters, picture))
    if stretch > _NOTICEABLE_STRETCH:
        log.warning("%s is stretched to the shape of the model's pictures, %d×%d.", source, width, height)
    return np.stack(frames)


def comparison_figure(demonstration: Bytes, result: Bytes, captions: tuple[str, str]) -> Figure:
    """The last frame of each, side by side."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9.6, 5.5), layout="compressed")
    for panel, frames, caption in zip(figure.subplots(1, 2), (demonstration, result), captions, strict=True):
        panel.imshow(frames[-1])
        panel.set_axis_off()
        lines = [fill(line, _CAPTION_LENGTH, max_lines=3) for line in caption.splitlines()]
        # A dollar sign in a user's name is not the start of a formula.
        panel.set_title("\n".join(lines), fontsize=10, parse_math=False)
    return figure


def _last_frames(file: BinaryIO, count: int) -> Iterator[Image.Image]:
    """Each the right way up."""
    try:
        # Our own limit on pixels is below the one that Pillow warns at.
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(file, formats=["PNG", "JPEG", "GIF"])
        if (pixels := image.width * image.height) > MAX_PIXELS:
            raise TrackerError(_TOO_MANY_PIXELS)
        # The further pictures in a camera's JPEG are previews.
        total = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        if total > MAX_FRAMES or total * pixels > MAX_ANIMATION_PIXELS:
            raise TrackerError(
                f"its {total:,} frames are past the limit of {MAX_FRAMES:,} frames or "
                f"{MAX_ANIMATION_PIXELS:,} pixels in all. Keep only the last {count}."
            )
        for index in range(total)[-count:]:
            image.seek(index)
            yield ImageOps.exif_transpose(image)
    except Image.DecompressionBombError:
        raise TrackerError(_TOO_MANY_PIXELS) from None
    except UnidentifiedImageError:
        raise TrackerError("it cannot be read as a PNG, JPEG or GIF. Save it as one of those.") from None
    except OSError, EOFError, SyntaxError, ValueError, IndexError, struct.error:  # Pillow raises each
        raise TrackerError("the picture is damaged or cut short. Save it again.") from None


def _check_shape(frame: Image.Image, width: int, height: int) -> float:
    """Returns how many times more one side must grow than the other."""
    less, more = sorted([width / frame.width, height / frame.height])
    size = f"{frame.width}×{frame.height} pixels"
    if more / less > MAX_STRETCH:
        raise TrackerError(
            f"{size} is far from the shape of the model's pictures, {width}×{height}. Crop it."
        )
    if more > MAX_ENLARGEMENT:
        least = "×".join(str(math.ceil(side / MAX_ENLARGEMENT)) for side in (width, height))
        raise TrackerError(f"{size} is too small to show the agents. Give a picture of {least} or more.")
    return more / less


def _as_rgb(frame: Image.Image) -> Image.Image:
    if frame.mode == "I;16":  # Pillow would clip these shades, not scale them
        frame = Image.fromarray((np.asarray(frame) >> 8).astype(np.uint8))
    if not frame.has_transparency_data:
        return frame.convert("RGB")
    frame = frame.convert("RGBA")
    on_black = _over("black", frame)
    # Black marks on a clear sheet show only against white.
    return on_black if np.max(on_black.getextrema()) >= _FAINT else _over("white", frame)


def _over(colour: str, frame: Image.Image) -> Image.Image:
    return Image.alpha_composite(Image.new("RGBA", frame.size, colour), frame).convert("RGB")
