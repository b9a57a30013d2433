"""What a segmenter finds, on every kind of image and label that it takes."""

import numpy as np
import pytest
from helpers import photo, write_raster
from PIL import Image
from scenes import mosaic, mosaic_with_particles, overlaps, particles, strokes_on
from scipy import ndimage
from sklearn.model_selection import cross_val_score

import fastex
from fastex import TextureSegmenter, progress
from fastex.kernels.runtime import threads
from fastex.segment.details import DetailLabeller
from fastex.segment.regions import RegionLabeller

IMAGE, TRUTH = mosaic(0)
STROKES = strokes_on(TRUTH)
SPOTS, SPOTS_TRUTH = particles(0)
DABS = strokes_on(SPOTS_TRUTH)


def fitted(image, strokes, **options):
    return TextureSegmenter(**options).fit([image], [strokes])


@pytest.fixture(scope="module")
def model():
    return fitted(IMAGE, STROKES)


@pytest.mark.parametrize("seed", [0, 1])
def test_boundaries_between_textures_are_followed(model, seed):
    image, truth = mosaic(seed)
    found = model.segment(image)
    assert isinstance(model.labeller_, RegionLabeller)
    assert overlaps(truth, found).min() > 0.93
    is_inside = ndimage.maximum_filter(truth, 13) == ndimage.minimum_filter(truth, 13)
    assert np.mean(found[is_inside] == truth[is_inside]) > 0.999


def test_a_little_noise_or_blur_does_not_overturn_regions(rng):
    textures = [photo(name)[:192, :256] * 1.0 for name in ("brick", "grass", "gravel")]
    image = np.choose(TRUTH - 1, textures)
    segmenter = fitted(image, STROKES)
    assert isinstance(segmenter.labeller_, RegionLabeller)
    assert segmenter.score([rng.normal(image, 6)], [TRUTH]) > 0.9
    assert segmenter.score([ndimage.gaussian_filter(image, 0.5)], [TRUTH]) > 0.9


def test_one_dot_in_each_texture_grows_into_its_region():
    """Trees are faultless on such strokes, and wrong on most of the rest."""
    strokes = np.zeros_like(STROKES)
    strokes[[90, 40, 150], [40, 190, 190]] = [1, 2, 3]
    assert fitted(IMAGE, strokes).score([IMAGE], [TRUTH]) > 0.85


def test_particles_with_no_strokes_are_not_smoothed_away(rng, monkeypatch):
    """Regions would keep both strokes."""
    monkeypatch.setattr("fastex.segment.narrow_votes._MOST_DOUBTFUL", 0)  # So they are tried.
    rows, cols = np.indices((160, 256))
    is_particle = (rows % 40 < 12) & (cols % 40 < 12) & (cols < 192)
    image = rng.normal(60 * (is_particle | (cols >= 192)), 30)
    strokes = np.zeros(image.shape, int)
    strokes[20:140, [105, 225]] = [1, 2]
    assert np.mean(fitted(image, strokes).segment(image)[is_particle] == 2) > 0.8


def test_small_particles_are_all_found_at_their_size():
    image, truth = particles(1, count=60)
    found = fitted(SPOTS, DABS).segment(image)
    numbered, count = ndimage.label(truth == 2)
    assert len(np.unique(numbered[(found == 2) & (truth == 2)])) == count
    assert overlaps(truth, found).min() > 0.85
    assert np.mean(found == 2) == pytest.approx(np.mean(truth == 2), rel=0.15)


def test_a_rare_small_class_survives_among_textures():
    image, truth = mosaic_with_particles(0)
    segmenter = fitted(image, strokes_on(truth))
    assert isinstance(segmenter.labeller_, DetailLabeller)
    image, truth = mosaic_with_particles(1)
    assert overlaps(truth, segmenter.segment(image))[-1] > 0.6


def test_small_patches_that_differ_only_in_orientation(rng):
    truth = 1 + (ndimage.gaussian_filter(rng.normal(size=(256, 256)), 8) > 0)
    level, upright = (
        ndimage.gaussian_filter(rng.normal(size=truth.shape), blur) for blur in [(0.5, 2), (2, 0.5)]
    )
    image = np.where(truth == 1, level, upright)
    segmenter = fitted(image, strokes_on(truth))
    assert segmenter.labeller_.is_oriented
    assert segmenter.score([image], [truth]) > 0.8


def test_one_small_stroke_inside_a_region_is_heeded():
    strokes = STROKES.copy()
    strokes[70:76, 40:46] = 2
    assert (fitted(IMAGE, strokes).segment(IMAGE)[71:75, 41:45] == 2).all()


def test_every_output_tells_the_same_story(model):
    (labels,) = model.predict([IMAGE])
    (probabilities,) = model.predict_proba([IMAGE])
    assert (labels.dtype, probabilities.dtype) == (np.uint8, np.float32)
    np.testing.assert_array_equal(labels, model.segment(IMAGE))
    np.testing.assert_array_equal(labels, model.classes_[probabilities.argmax(axis=2)])
    np.testing.assert_allclose(probabilities.sum(axis=2), 1, rtol=1e-5)
    confidence = probabilities.max(axis=2)
    assert confidence[labels != TRUTH].mean() < confidence[labels == TRUTH].mean() - 0.15
    assert model.score([IMAGE], [TRUTH]) == pytest.approx(overlaps(TRUTH, labels).mean())


@pytest.mark.parametrize("scene", [mosaic, particles, mosaic_with_particles])
def test_what_looks_like_no_training_image_is_in_doubt(scene):
    image, truth = scene(0)
    segmenter = fitted(image, strokes_on(truth))
    image, _ = scene(1)
    image[32:128, 48:144] = 60 + 100 * (np.indices((96, 96)) // 12).sum(axis=0) % 200
    (probabilities,) = segmenter.predict_proba([image])
    is_unsure = probabilities.max(axis=2) < 2 / 3
    assert is_unsure[48:112, 64:128].mean() > 0.95
    assert is_unsure[:, 176:].mean() < 0.15
    np.testing.assert_allclose(probabilities.sum(axis=2), 1, rtol=1e-5)
    likeliest = segmenter.classes_[probabilities.argmax(axis=2)]
    assert np.mean(likeliest == segmenter.segment(image)) > 0.9999  # But for ties.


@pytest.mark.parametrize(("scene", "least"), [(mosaic, 0.88), (particles, 0.8)])
def test_missing_pixels_get_no_label_and_their_values_no_say(scene, least, rng, tmp_path):
    image, truth = scene(0)
    is_missing = rng.random(image.shape) < 0.1
    is_missing[40:90, 60:130] = True
    write_raster(tmp_path / "a.tif", np.where(is_missing, -9999, image.astype("f4")), nodata=-9999)
    forms = [
        np.ma.array(np.where(is_missing, 1e6, image), mask=is_missing),
        np.where(is_missing, np.nan, image),
        np.where(is_missing, np.inf, image),
        tmp_path / "a.tif",
    ]
    models = [fitted(form, strokes_on(truth)) for form in forms]
    expected = models[0].segment(image.astype(float), mask=~is_missing)
    np.testing.assert_array_equal(expected == 0, is_missing)
    assert overlaps(truth, expected).min() > least
    for segmenter, form in zip(models, forms, strict=True):
        np.testing.assert_array_equal(segmenter.segment(form), expected)
    assert not models[0].predict_proba(forms[:1])[0][is_missing].any()


@pytest.mark.parametrize("shape", [(0, 0), (0, 9), (1, 1), (3, 200), (33, 31)])
def test_an_image_of_any_size_or_with_nothing_in_it_is_labelled(model, shape):
    image = IMAGE[: shape[0], : shape[1]]
    assert np.isin(model.segment(image), [1, 2, 3]).sum() == image.size
    assert not model.segment(image, mask=np.zeros(shape, bool)).any()


def test_only_the_strokes_need_count():
    image = np.ma.array(np.tile(SPOTS, (4, 4)), mask=True)
    strokes = np.zeros(image.shape, int)
    for label, pixel in enumerate([(9, 12), (29, 12)], 1):
        image[pixel] = 60 * label
        strokes[pixel] = label
    assert fitted(image, strokes).classes_.tolist() == [1, 2]


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image.astype(">u2") * 16,
        lambda image: image * 1e-20,
        lambda image: image.astype(np.int64) + 10**12,
        lambda image: image.astype(np.float16) - 128,
        lambda image: np.dstack([image] * 3),
        lambda image: image[..., None],
    ],
)
def test_depth_and_units_do_not_matter(model, convert):
    found = fitted(convert(IMAGE), STROKES).segment(convert(IMAGE))
    assert np.mean(found == model.segment(IMAGE)) > 0.995


def test_a_drawing_with_no_noise_is_labelled_exactly():
    drawing = TRUTH == 2
    truth = drawing + 1
    assert np.mean(fitted(drawing, strokes_on(truth)).segment(drawing) == truth) > 0.995


def test_colour_alone_tells_classes_apart_and_grey_is_then_refused(rng):
    tints = np.array([(0, 0, 0), (30, -15, 0), (-30, 15, 0), (0, -8, 40)])
    image = np.uint8(rng.normal(120, 10, (*TRUTH.shape, 1)) + tints[TRUTH])
    segmenter = fitted(image, STROKES)
    assert segmenter.score([image], [TRUTH]) > 0.97
    with pytest.raises(fastex.ImageError, match="is grey, but the training images are in colour"):
        segmenter.segment(image[..., 1])


@pytest.mark.parametrize("n_bands", [2, 5, 40])
def test_texture_in_one_band_of_many_is_found(n_bands, rng):
    truth = TRUTH[:96, 32:160].clip(max=2)
    bands = rng.normal(1000, 50, (n_bands, *truth.shape))
    bands[0] = 7
    bands[-1] = rng.normal(3, 0.01 * truth**2)
    segmenter = fitted(bands, strokes_on(truth), channel_axis=0)
    assert segmenter.score([bands], [truth]) > 0.88
    bands[1, :5] = np.nan
    assert np.flatnonzero((segmenter.segment(bands) == 0).any(axis=1)).tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(fastex.ImageError, match=f"but the features were fitted on {n_bands}"):
        segmenter.segment(bands[1:])


def test_one_telling_band_is_not_lost_among_many_that_vary_more(rng):
    clouds = ndimage.gaussian_filter(rng.normal(size=(*TRUTH.shape, 40)), 4, axes=(0, 1))
    clouds += rng.normal(0, 0.01, clouds.shape)
    clouds[..., 7] = IMAGE
    assert fitted(clouds, STROKES).score([clouds], [TRUTH]) > 0.88


def test_one_channel_can_be_chosen(model, rng):
    bands = np.dstack([rng.integers(256, size=IMAGE.shape, dtype=np.uint8), IMAGE])
    found = fitted(bands, STROKES, channel=1).segment(bands)
    np.testing.assert_array_equal(found, model.segment(IMAGE))


def test_any_local_descriptor_can_serve():
    class Steps(fastex.LocalDescriptor):
        side = 5

        def describe(self, strip):
            grid = strip.grid(self.side, step=3)
            sizes = [abs(np.diff(strip.patches(grid), axis=axis)) for axis in (2, 3)]
            steps = np.dstack([size.mean(axis=(2, 3)) for size in sizes])
            return fastex.Descriptors.of_patches(strip, grid, np.log(steps + 0.01))

    class Nothing(Steps):
        def describe(self, strip):
            found = super().describe(strip)
            return found._replace(values=found.values * 0)

    image, truth = mosaic(1)
    assert fitted(IMAGE, STROKES, features=Steps()).score([image], [truth]) > 0.9
    assert fitted(IMAGE, STROKES, features=Nothing()).score([image], [truth]) < 0.8


def test_strokes_keep_their_values_in_any_form(model, tmp_path):
    expected = model.segment(IMAGE)
    colours = np.uint8([(0, 0, 0), (0, 0, 255), (255, 0, 0), (255, 255, 255)])
    Image.fromarray(colours[STROKES]).save(tmp_path / "strokes.png")
    wide = np.uint16([0, 7, 300, 65535])
    huge = np.uint64([0, 2**60, 2**60 + 1, 2**60 + 2])
    for strokes, values in [
        (tmp_path / "strokes.png", np.uint32([0, 0xFF, 0xFF0000, 0xFFFFFF])),
        (wide[STROKES].astype(float), wide),
        (huge[STROKES].astype(np.int64), huge),
        (np.ma.masked_equal(np.int64([-1, 1, 2, 3])[STROKES], -1), np.uint8([0, 1, 2, 3])),
    ]:
        np.testing.assert_array_equal(
            fitted(IMAGE, strokes).segment(IMAGE), values[expected], strict=True
        )


def test_classes_may_be_on_different_images_and_an_image_may_have_none(rng):
    dark, bright = rng.normal([[[60]], [[120]]], 10, (2, 64, 64))
    full = np.ones((64, 64), int)
    segmenter = TextureSegmenter().fit([dark, dark, bright], [0 * full, full, 2 * full])
    assert segmenter.score([np.hstack([bright, dark])], [np.hstack([2 * full, full])]) > 0.95


def test_one_pixel_of_each_class_is_enough():
    strokes = np.zeros_like(DABS)
    for label in (1, 2):
        depth = ndimage.distance_transform_edt(label == SPOTS_TRUTH)
        strokes.flat[depth.argmax()] = label
    assert np.mean(fitted(SPOTS, strokes).segment(SPOTS) == SPOTS_TRUTH) > 0.95


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([IMAGE], [STROKES * 0], "y has no strokes"),
        ([IMAGE], [STROKES == 2], "only one class, 1: draw at least two"),
        ([np.ma.array(IMAGE, mask=TRUTH != 3)], [STROKES], "only one class, 3"),
        ([IMAGE], [STROKES.T], r"X\[0\]: labels have shape \(256, 192\), but the image has"),
        ([IMAGE], [STROKES / 2], "labels must be whole numbers"),
        ([IMAGE], [STROKES - np.int8(1)], "labels must be 0 for unlabelled or above, not -1"),
        ([IMAGE], [np.arange(IMAGE.size).reshape(IMAGE.shape) // 64], "over 255 values"),
        ([IMAGE], [np.where(STROKES, STROKES, IMAGE)], "labels look like a picture"),
        ([IMAGE], STROKES, r"y is one label image.*pass \[labels\]"),
        ([IMAGE], None, "y must be a sequence of label images"),
        (IMAGE, STROKES, r"is one image, not several"),
        ([IMAGE, IMAGE], [STROKES], "X has 2 images, but y has 1"),
        ([], [], "X has no images"),
        ([IMAGE, IMAGE, IMAGE * 1.0], [STROKES] * 3, r"X\[2\]: .*bring them to one scale"),
    ],
)
def test_bad_input_is_named(X, y, message):
    with pytest.raises(ValueError, match=message):
        TextureSegmenter().fit(X, y)


def test_other_features_are_refused():
    with pytest.raises(ValueError, match="features must be 'default' or a LocalDescriptor"):
        fitted(IMAGE, STROKES, features="lbp")


def test_model_selection_takes_it():
    images, truths = zip(*[particles(seed) for seed in range(2)], strict=True)
    assert cross_val_score(TextureSegmenter(), images, truths, cv=2).min() > 0.9


def test_threads_change_nothing(monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda: threads._limit.get() or 1)
    monkeypatch.setattr(threads, "_cores", lambda: 3)
    for scene in (mosaic, mosaic_with_particles):
        images, truths = zip(*[scene(seed) for seed in range(2)], strict=True)
        one, three = (
            TextureSegmenter(n_jobs=n_jobs)
            .fit(images, map(strokes_on, truths))
            .predict_proba(images)
            for n_jobs in (1, 3)
        )
        np.testing.assert_array_equal(one, three)


def test_long_work_shows_progress():
    stages = []

    class Stage:
        def __init__(self, description, total):
            stages.append(description)

        def __enter__(self):
            return lambda steps: None

        def __exit__(self, *error):
            pass

    with progress.display.set(Stage):
        fitted(SPOTS, DABS).segment(SPOTS)
    assert stages == ["Finding strokes", "Describing strokes", "Choosing a method", "Mapping"]
