"""How much more threads help."""

import fastex
from fastex.kernels.runtime import limit_threads, thread_count

from .. import photos
from ..timing import best_times, figure, header, row


def jobs():
    large = photos.mosaic(2048)
    model = fastex.TextureClassifier("dmd").fit(*photos.tile_files(40))
    folder = photos.tile_files(400, seed=1)[0]
    yield "`dmd`, 2048²", lambda: fastex.dmd(large)
    yield "`lbp_histogram`, 2048²", lambda: fastex.lbp_histogram(large)
    yield "`mrrd_histogram`, 2048²", lambda: fastex.mrrd_histogram(large)
    yield "`haralick`, 2048²", lambda: fastex.haralick(large)
    yield "`DMDFisher`, 2048²", lambda: model.features_.transform([large])
    yield 'files to predictions, `"dmd"`, 400 files', lambda: model.predict(folder)
    default = fastex.TextureClassifier().fit(*photos.tile_files(40))
    yield "files to predictions, default, 100 files", lambda: default.predict(folder[:100])


def print_scaling():
    counts = [count for count in (2, 4, 8, 16, 32) if count <= thread_count()]
    print(header("job", "1 thread, ms", *(f"{count} threads" for count in counts)))
    for name, job in jobs():
        job()
        alone, *times = best_times([limit_threads(n)(job) for n in (1, *counts)], 12, rounds=5)
        print(
            row(name, figure(1000 * alone), *(f"{alone / time:.2f}×" for time in times)), flush=True
        )
