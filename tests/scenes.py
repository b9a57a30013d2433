"""Generated images to segment, each with its true labels, and strokes to learn them from."""

import numpy as np
from scipy import ndimage

from fastex.evaluation.overlap import Overlap


def mosaic(seed, shape=(192, 256)):
    """Three noisy textures of one mean and deviation, which meet along curves."""
    generator = np.random.default_rng(seed)
    rows, cols = np.indices(shape)
    is_right = cols > shape[1] * 0.4 + 12 * np.sin(rows / 25 + seed)
    is_low = rows > shape[0] * 0.5 + 10 * np.sin(cols / 30 + seed)
    truth = np.uint8(1 + is_right + (is_right & is_low))
    image = np.zeros(shape)
    for label, blur in enumerate([(0.5, 2.5), (2.5, 0.5), (1.1, 1.1)], 1):
        texture = ndimage.gaussian_filter(generator.normal(size=shape), blur)
        image[truth == label] = (texture / texture.std())[truth == label]
    return _as_bytes(128 + 25 * image + generator.normal(0, 8, shape)), truth


def particles(seed, shape=(160, 192), count=25):
    """Bright discs of radius 2 to 4, in noise."""
    generator = np.random.default_rng(seed)
    rows, cols = np.indices(shape)
    truth = np.ones(shape, np.uint8)
    for row, col, radius in generator.uniform((0, 0, 2), (*shape, 4), (count, 3)):
        truth[np.hypot(rows - row, cols - col) <= radius] = 2
    return _as_bytes(30 + 60 * truth + generator.normal(0, 8, shape)), truth


def mosaic_with_particles(seed, shape=(192, 256)):
    """Textures that need wide features, and a rare class that smoothing would erase."""
    image, truth = mosaic(seed, shape)
    is_particle = particles(seed, shape)[1] == 2
    return np.where(is_particle, 240, image), np.where(is_particle, 4, truth)


def strokes_on(truth, spacing=24):
    """Short level dashes that keep clear of boundaries, or dabs in a class too small for them."""
    rows, cols = np.indices(truth.shape)
    is_dash = (rows % spacing == spacing // 2) & (cols % (2 * spacing) < spacing)
    strokes = np.zeros_like(truth)
    for label in np.unique(truth):
        depth = ndimage.distance_transform_edt(truth == label)
        is_small = depth.max() < 8
        strokes[(depth > 1.5) & (rows < len(truth) / 2) if is_small else is_dash & (depth > 6)] = (
            label
        )
    return strokes


def overlaps(truth, found):
    """Each class's intersection over union."""
    overlap = Overlap()
    overlap.add(truth, found)
    return np.array(list(overlap.by_class().values()))


def _as_bytes(values):
    return values.clip(0, 255).astype(np.uint8)
