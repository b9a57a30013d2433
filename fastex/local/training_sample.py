"""Drawing the local descriptors that vocabularies are learnt from."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..image.checked import CheckedImage
from ..sampling import SamplePlan, subsample
from ..typing import Array
from .descriptor import LocalDescriptor, StripCut, Strips
from .strips import Strip

type ImageSample = dict[str, Array]  # Each descriptor's values, by its name.

# An image's descriptors are thinned strip by strip, which bounds memory, before its quota is drawn.
_LEAST_KEPT = 2**16  # A usual image has fewer, and is not thinned.
_SURPLUS = 2  # Times the quota, since strips differ in how many patches their pixels hold.


class DescriptorSampler:
    """Draws about `size` of each descriptor from `n_images`, with an equal share for each class."""

    def __init__(
        self,
        descriptors: Mapping[str, LocalDescriptor],
        n_images: int,
        y: ArrayLike | None,
        size: int,
        generator: np.random.Generator,
    ) -> None:
        self._descriptors = descriptors
        self._cut = StripCut.of(descriptors.values())
        self._plan = SamplePlan(n_images, y, size, generator)

    def draw(self, index: int, image: CheckedImage) -> ImageSample:
        """One image's quota. The draw does not depend on which thread asks."""
        n_kept = max(_LEAST_KEPT, _SURPLUS * self._plan.quota(index))

        def thin(strip: Strip) -> ImageSample:
            generator = self._plan.generator(index, strip.place.rows.start, strip.place.rows.stop)
            allowance = math.ceil(n_kept * strip.area_fraction) + 1
            return {
                name: subsample(descriptor.describe(strip).counted(), allowance, generator)
                for name, descriptor in self._descriptors.items()
            }

        strips = Strips(image, self._cut)
        thinned = strips.map(thin)
        sample = {}
        for name in self._descriptors:
            found = [of_strip[name] for of_strip in thinned if len(of_strip[name])]
            if not found:
                raise strips.nothing_counts()
            points = np.concatenate(found) if len(found) > 1 else found[0]
            sample[name] = points[self._plan.choose(index, len(points))]
        return sample

    def gather(self, samples: Sequence[ImageSample], name: str, n_gaussians: int) -> Array:
        """Join what `draw` gave for one descriptor, as (n, length)."""
        return self._plan.gather([sample[name] for sample in samples], n_gaussians)
