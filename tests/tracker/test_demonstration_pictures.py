from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from tracker import TrackerError
from tracker.inverting.pictures import comparison_figure, read_demonstration
from tracker.sim.registry import MODELS

FLOCKING, TURBULENCE = MODELS["flocking"], MODELS["turbulence"]


@cache
def run(model, seed=0):
    rng = np.random.default_rng(seed)
    return model.pictures(
        model.resolve({name: rng.uniform(*ends) for name, ends in model.ranges.items()}), seed
    )


def still(model, seed=0):
    return Image.fromarray(run(model, seed)[-1])


def read(model, image=None, name="shown.png", **options):
    if image is not None:
        image.save(name, **options)
    # Fewer steps leave a flock's pictures their size and number, and save time.
    return read_demonstration(name, model, model.resolve({"steps": 11} if model is FLOCKING else {}))


def recoloured(bird, background):
    return Image.fromarray(np.where(run(FLOCKING)[-1, ..., :1] > 0, bird, background).astype(np.uint8))


def jpeg_outputs(model, scale):
    """Those of the shrunk or enlarged JPEGs, and those of their originals."""
    frames = [
        read(model, ImageOps.scale(still(model, seed), scale), "a.jpg", quality=70) for seed in range(8)
    ]
    originals = [run(model, seed)[-1:] for seed in range(8)]
    return (np.array([model.measure({}, each) for each in pictures]) for pictures in (frames, originals))


@pytest.mark.parametrize(("scale", "most"), [(0.25, 0.04), (0.6, 0.02), (2.5, 0.001)])
def test_a_resized_jpeg_of_a_flock_measures_as_the_flock_did(scale, most):
    found, original = jpeg_outputs(FLOCKING, scale)
    assert np.median(abs(found / original - 1)) < most


@pytest.mark.parametrize(("scale", "most"), [(0.25, 0.015), (0.6, 0.015), (2.5, 0.001)])
def test_a_resized_jpeg_of_turbulence_measures_as_the_run_did(scale, most):
    found, original = jpeg_outputs(TURBULENCE, scale)
    assert np.quantile(abs(found - original), 0.75) < most


@pytest.mark.parametrize(
    ("bird", "background"),
    [
        ((255, 255, 0), (0, 0, 0)),
        ((255, 0, 0), (0, 0, 0)),
        ((0, 0, 255), (0, 0, 0)),
        ((0, 0, 0), (255, 255, 255)),
        ((255, 0, 0), (0, 130, 0)),
        ((255, 255, 255, 255), (255, 255, 255, 0)),
        ((0, 0, 0, 255), (0, 0, 0, 0)),
    ],
)
def test_birds_of_any_colour_on_any_plain_background(bird, background):
    assert np.array_equal(read(FLOCKING, recoloured(bird, background)), run(FLOCKING)[-1:])


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "I;16"])
def test_every_kind_of_png_keeps_its_shades(mode):
    grey = run(TURBULENCE)[0, ..., 0]
    image = Image.fromarray(grey.astype(np.uint16) * 257 if mode == "I;16" else grey).convert(mode)
    assert np.array_equal(read(TURBULENCE, image), run(TURBULENCE))


def test_jpegs_from_printers_and_cameras():
    image, exif = still(FLOCKING), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    for frames in (
        read(FLOCKING, image.convert("CMYK"), "print.jpg", quality=95),
        read(FLOCKING, image.rotate(90), "turned.jpg", quality=95, exif=exif),
        read(
            FLOCKING, image, "a.jpg", quality=95, format="MPO", save_all=True, append_images=[image.reduce(4)]
        ),
    ):
        assert np.array_equal(frames, run(FLOCKING)[-1:])


@pytest.mark.parametrize(("model", "name"), [(FLOCKING, "a.gif"), (FLOCKING, "a.png"), (TURBULENCE, "a.gif")])
def test_an_animation_gives_its_last_frames(model, name):
    frames = read(
        model, still(model, 1), name, save_all=True, append_images=[*map(Image.fromarray, run(model))]
    )
    assert np.array_equal(frames, run(model))


def test_a_world_covered_in_birds_is_not_read_as_its_negative():
    parameters = FLOCKING.resolve({"size": 12, "steps": 2})
    frames = FLOCKING.pictures(parameters, 0)[-1:]
    assert (frames[..., 0] > 0).mean() > 0.5
    Image.fromarray(frames[0]).save("full.png")
    assert np.array_equal(read_demonstration("full.png", FLOCKING, parameters), frames)


def test_another_shape_is_stretched_with_a_warning(caplog):
    assert read(FLOCKING, still(FLOCKING).resize((640, 480))).shape == (1, 497, 497, 3)
    assert caplog.messages == ["shown.png is stretched to the shape of the model's pictures, 497×497."]


@pytest.mark.parametrize(
    ("model", "make", "message"),
    [
        (FLOCKING, lambda: Image.new("RGB", (500, 500), "red"), "blank"),
        (TURBULENCE, lambda: Image.new("RGBA", (500, 500)), "blank"),
        (FLOCKING, lambda: still(FLOCKING).resize((70, 70)), "too small.*71×71"),
        (FLOCKING, lambda: still(FLOCKING).resize((900, 300)), "900×300 pixels is far from the shape"),
        (FLOCKING, lambda: still(TURBULENCE), "more than 300 birds can cover"),
        (FLOCKING, lambda: ImageOps.expand(still(FLOCKING), 4, "white"), "border"),
        (TURBULENCE, lambda: ImageOps.expand(still(TURBULENCE), 20, "white"), "border"),
        (TURBULENCE, lambda: still(FLOCKING), "has colours"),
        (FLOCKING, lambda: Image.new("1", (7_100, 7_100)), "limit of 50,000,000 pixels"),
    ],
)
def test_a_picture_that_would_mislead_is_refused(model, make, message):
    with pytest.raises(TrackerError, match=f"shown.png: .*{message}"):
        read(model, make())


def test_too_many_frames_are_refused():
    first, *rest = (Image.new("L", (2, 2), shade % 2 * 255) for shade in range(1_001))
    with pytest.raises(TrackerError, match=r"1,001 frames.*Keep only the last 11"):
        read(FLOCKING, first, "long.gif", save_all=True, append_images=rest)


@pytest.mark.parametrize("name", ["cut.png", "cut.jpg", "cut.gif"])
def test_a_broken_file_is_refused(name):
    with pytest.raises(TrackerError, match="Cannot read"):
        read(FLOCKING, name=name)
    still(FLOCKING).save(name)
    whole = Path(name).read_bytes()
    for content, message in [(whole[: len(whole) // 2], "cut short"), (b"area\n1\n", "PNG, JPEG or GIF")]:
        Path(name).write_bytes(content)
        with pytest.raises(TrackerError, match=f"{name}: .*{message}"):
            read(FLOCKING, name=name)


def test_the_comparison_shows_the_last_frames_under_whole_captions():
    captions = ("$\\my^^flock$ " + "long " * 25 + "\narea 1,200", "The result")
    figure = comparison_figure(run(FLOCKING), run(FLOCKING, 1), captions)
    figure.draw_without_rendering()
    for seed, panel in enumerate(figure.axes):
        assert np.array_equal(panel.images[0].get_array(), run(FLOCKING, seed)[-1])
        assert panel.get_title().split() == captions[seed].split()
        assert all(figure.bbox.contains(*corner) for corner in panel.title.get_window_extent().corners())
