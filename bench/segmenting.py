"""``python -m bench.segmenting DATA`` prints accuracy and speed, beside scikit-image's recipe.

DATA holds ``segments/``, or is that folder. Each set in it has images/, labels/ and scribbles/.
"""

import argparse
import copy
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

import fastex
from fastex.evaluation.overlap import Overlap

from .timing import figure, header, machine, one_thread, row


class Task(NamedTuple):
    """What one model learns from, and is tested on."""

    training_images: list[np.ndarray]
    strokes: list[np.ndarray]
    test_images: list[np.ndarray]
    truths: list[np.ndarray]


class Outcome(NamedTuple):
    miou: float  # In per cent.
    accuracy: float
    labelling: float  # Seconds for the test images, with no features at hand.
    in_all: float  # Seconds for training and labelling, which may share an image's features.


def load_tasks(folder):
    """A task for each image if all have strokes, or else one that is tested on those without."""
    drawn_on = []
    others = []
    for path in sorted((folder / "images").iterdir()):
        image = fastex.read_image(path)
        truth = fastex.read_labels(folder / "labels" / path.name)
        strokes = folder / "scribbles" / path.name
        if strokes.exists():
            drawn_on.append((image, fastex.read_labels(strokes), truth))
        else:
            others.append((image, truth))
    if not others:
        return [Task([image], [strokes], [image], [truth]) for image, strokes, truth in drawn_on]
    images, strokes, _ = zip(*drawn_on, strict=True)
    return [Task(images, strokes, *zip(*others, strict=True))]


def timed(job):
    start = time.perf_counter()
    result = job()
    return result, time.perf_counter() - start


def outcome(task, found, labelling, in_all):
    overlap = Overlap()
    for truth, labels in zip(task.truths, found, strict=True):
        overlap.add(truth, labels)
    return Outcome(100 * overlap.mean_iou(), 100 * overlap.pixel_accuracy(), labelling, in_all)


def run_fastex(task):
    segmenter = fastex.TextureSegmenter()
    _, training = timed(lambda: segmenter.fit(task.training_images, task.strokes))
    found, after_training = timed(lambda: segmenter.predict(task.test_images))
    fresh = copy.deepcopy(segmenter)  # A copy has none of the training images' features.
    _, labelling = timed(lambda: fresh.predict(task.test_images))
    return outcome(task, found, labelling, training + after_training)


def peer_features(image):
    channel_axis = -1 if image.ndim == 3 else None
    features = multiscale_basic_features(
        image, sigma_min=1, sigma_max=16, workers=1, channel_axis=channel_axis
    )
    return features.reshape(-1, features.shape[-1])


def run_peer(task):
    """It too describes an image only once, if that is both trained and tested on."""
    described = [timed(lambda image=image: peer_features(image)) for image in task.training_images]
    in_all = sum(seconds for _, seconds in described)
    pairs = zip(described, task.strokes, strict=True)
    vectors = np.concatenate([features[drawn.ravel() > 0] for (features, _), drawn in pairs])
    labels = np.concatenate([drawn[drawn > 0] for drawn in task.strokes])
    forest, seconds = timed(lambda: RandomForestClassifier(50, random_state=0).fit(vectors, labels))
    in_all += seconds

    found = []
    labelling = 0
    for image in task.test_images:
        features, describing = timed(lambda image=image: peer_features(image))
        labels, classifying = timed(lambda features=features: forest.predict(features))
        found.append(labels.reshape(image.shape[:2]))
        labelling += describing + classifying
        in_all += classifying if image is task.training_images[0] else describing + classifying
    return outcome(task, found, labelling, in_all)


def measure(tasks, repeats):
    """Each contender's mean scores and total times. They take turns, and the least times count."""
    by_task = []
    for task in tasks:
        turns = [[run_peer(task), run_fastex(task)] for _ in range(repeats)]
        by_task.append(np.min(turns, axis=0))
    totals = np.sum(by_task, axis=0)
    totals[:, :2] /= len(tasks)
    return map(Outcome._make, totals)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--repeats", type=int, default=2, help="of each timing")
    arguments = parser.parse_args()
    root = arguments.data / "segments" if (arguments.data / "segments").is_dir() else arguments.data
    folders = sorted(path.parent for path in root.glob("*/scribbles"))
    if not folders:
        parser.error(f"{root} has no set with a scribbles/ folder")

    print(machine(), "One thread each. Scores are mIoU (pixel accuracy), in per cent.", sep="\n")
    print()
    print(header("set", "scikit-image", "fastex", "labelling", "training and labelling"))
    with one_thread():
        for folder in folders:
            tasks = load_tasks(folder)
            run_fastex(tasks[0])  # This compiles.
            peer, ours = measure(tasks, arguments.repeats)
            scores = [f"{one.miou:.1f} ({one.accuracy:.1f})" for one in (peer, ours)]
            ratios = [
                f"{theirs / own:.1f}× ({figure(own)} s against {figure(theirs)} s)"
                for theirs, own in [(peer.labelling, ours.labelling), (peer.in_all, ours.in_all)]
            ]
            print(row(folder.name, *scores, *ratios), flush=True)


if __name__ == "__main__":
    main()
