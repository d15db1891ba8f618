import io
import math

import numpy as np
import pytest
from PIL import Image

from tracker.sim.classics.kernels.arrowheads import draw


@pytest.mark.parametrize(
    ("name", "shape"), [("turbulence", (1, 400, 402, 3)), ("flocking", (11, 497, 497, 3))]
)
def test_a_run_is_the_measure_of_its_pictures(models, results, name, shape):
    model = models[name]
    for seed, outputs in enumerate(results(name, runs=2).outputs):
        pictures = model.pictures(model.defaults, seed)
        assert (pictures.shape, pictures.dtype) == (shape, np.uint8)
        assert list(model.measure(model.defaults, pictures)) == list(outputs)


@pytest.mark.parametrize("scale", [0.75, 1.6])
@pytest.mark.parametrize(
    ("name", "given", "within"),
    [("turbulence", {"coupling": 0.3}, 0.1), ("turbulence", {"coupling": 0.8}, 0.03), ("flocking", {}, 0.1)],
)
def test_a_resized_jpeg_measures_nearly_the_same(models, name, given, within, scale):
    def through_jpeg(picture):
        image, file = Image.fromarray(picture), io.BytesIO()
        image.resize([round(side * scale) for side in image.size]).save(file, "JPEG", quality=75)
        return Image.open(file).resize(image.size)

    model = models[name]
    parameters = model.resolve(given)
    pictures = model.pictures(parameters, 1)
    copies = np.array([through_jpeg(picture) for picture in pictures])
    assert model.measure(parameters, copies) == pytest.approx(model.measure(parameters, pictures), rel=within)


def test_area_and_perimeter_can_come_from_different_shapes(models):
    model, pictures = models["flocking"], np.zeros((2, 497, 497, 3), np.uint8)
    pictures[0, 50:150, 50:150] = pictures[0, 300, 50:450] = (255, 255, 0)
    # Dilating adds 16 pixels, and a contour joins pixel centres. The blank frame halves the means.
    assert list(model.measure(model.defaults, pictures)) == [115 * 115 / 2, 2 * (415 + 16) / 2]


def test_a_hole_can_have_the_longest_perimeter(models):
    model, pictures = models["flocking"], np.full((1, 497, 497, 3), 255, np.uint8)
    pictures[0, 50:90, 50:450] = 0
    for left in range(50, 450, 90):
        pictures[0, 50:450, left : left + 40] = 0
    area, perimeter = model.measure(model.defaults, pictures)
    assert area == 496 * 496
    assert perimeter > 2 * 4 * 496


def test_birds_are_yellow(models):
    model = models["flocking"]
    pixels = model.pictures(model.resolve({"steps": 1, "size": 10, "birds": 5}), 0).reshape(-1, 3)
    assert np.unique(pixels, axis=0).tolist() == [[0, 0, 0], [255, 255, 0]]


def test_an_arrowhead_points_where_its_bird_heads_and_wraps():
    east, north, corner = draw(np.array([[[5, 5, 0]], [[5, 5, math.pi / 2]], [[0, 0, 0]]], float), 10) > 0
    heights = east.sum(axis=0)[east.any(axis=0)]
    assert 9 <= len(heights) <= 11  # 1.5 units of 7 pixels
    assert heights[2] > heights[-1]
    assert np.array_equal(north, np.rot90(east))
    assert np.array_equal(corner, np.roll(east, (35, 35), (0, 1)))
