"""Draws a run as an animated GIF."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator
from PIL import Image

from tracker.showing.palette import COLOURS
from tracker.sim.contract import Floats, Ints, Scene

_FRAME_MILLISECONDS, _LAST_FRAME_MILLISECONDS = 80, 2500
_VIEW = 1.6  # times the distance of the furthest place


def write_gif(scene: Scene, steps: Ints, ending: str, path: Path) -> None:
    frames = list(_frames(scene, steps, ending))
    # One palette for all frames keeps the file small and the colours steady. The last has every colour.
    palette = frames[-1].quantize(128, Image.Quantize.MAXCOVERAGE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [*[_FRAME_MILLISECONDS] * len(rest), _LAST_FRAME_MILLISECONDS]
    first.save(path, "GIF", save_all=True, append_images=rest, duration=durations if rest else 0, loop=0)


def _frames(scene: Scene, steps: Ints, ending: str) -> Iterator[Image.Image]:
    figure = Figure(figsize=(7.6, 4.6), dpi=100)
    canvas = FigureCanvasAgg(figure)
    field, meter = figure.add_axes((0.02, 0.03, 0.54, 0.89)), figure.add_axes((0.67, 0.08, 0.3, 0.33))
    reach, colours = _draw_field(field, scene), to_rgba_array(COLOURS)
    _draw_legend(figure, scene)
    agents = field.scatter([], [], linewidths=1, clip_on=False, zorder=3)
    bars = meter.barh(list(scene.meters), 0, color=COLOURS[0])
    meter.axvline(scene.goal, color="black", linestyle="--", linewidth=1)
    meter.set(xlim=(0, 1.15 * max(scene.goal, *map(max, scene.meters.values()))), title=scene.meter_title)
    meter.title.set_fontsize(10)
    meter.invert_yaxis()
    meter.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    caption = figure.text(0.02, 0.945, "", fontsize=11)

    # Only what moves is drawn again for each frame.
    canvas.draw()
    background, count = canvas.copy_from_bbox(figure.bbox), scene.positions.shape[1]
    agents.set_sizes([np.clip(500 / count, 4, 40)])
    nudges = _sunflower(count) * min(place[3] for place in scene.places) / 3
    for frame, step in enumerate(steps):
        positions, edges = scene.positions[frame] + nudges, colours[scene.agent_kinds[frame]]
        beyond = np.maximum(np.abs(positions).max(axis=1, keepdims=True) / reach, 1)
        agents.set(offsets=positions / beyond, edgecolor=edges, facecolor=np.where(beyond > 1, 1.0, edges))
        for bar, values in zip(bars, scene.meters.values(), strict=True):
            bar.set_width(values[frame])
        caption.set_text(f"Step {step:,}" + (f": {ending}" if frame == len(steps) - 1 else ""))
        canvas.restore_region(background)
        for artist in (agents, *bars, caption):
            figure.draw_artist(artist)
        yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _draw_field(field: Axes, scene: Scene) -> float:
    """Returns how far the view reaches."""
    reach = _VIEW * max(max(abs(x), abs(y)) + radius for _, x, y, radius in scene.places)
    for label, x, y, radius in scene.places:
        field.add_patch(Circle((x, y), radius, facecolor="0.93", edgecolor="0.6"))
        field.text(x, y - radius - reach / 40, label, ha="center", va="top", fontsize=8, color="0.3")
    field.set(xlim=(-reach, reach), ylim=(-reach, reach), xticks=[], yticks=[], aspect="equal")
    field.spines[:].set_color("0.7")
    return reach


def _draw_legend(figure: Figure, scene: Scene) -> None:
    marks = [
        Line2D([], [], marker="o", linestyle="", color=colour, label=kind)
        for kind, colour in zip(scene.kinds, COLOURS, strict=False)
    ]
    outside = Line2D(
        [], [], marker="o", linestyle="", color="0.4", markerfacecolor="white", label="out of view"
    )
    figure.legend(handles=[*marks, outside], loc="upper left", bbox_to_anchor=(0.6, 0.94), frameon=False)


def _sunflower(count: int) -> Floats:
    """Offsets [count, 2] within the unit circle, so that agents on one spot do not hide each other."""
    index = np.arange(count)
    angle = index * np.pi * (3 - np.sqrt(5))
    return np.sqrt(index / count)[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
