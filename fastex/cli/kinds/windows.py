"""``fastex map`` of windows: their features, or the classes that a model gives them."""

from typing import Any

from typer import TyperException

from ...features.protocol import TextureTransformer
from ...maps.class_maps import ClassMapper
from ...maps.texture_map import WindowMap
from .. import terminal
from ..estimators import build_features, features_of
from ..input_images import open_with_mask
from ..running import Run
from ..writers.maps import write_map
from .interface import Findings, Handler, MapMaking


def _map_windows[Model](request: MapMaking[Model], run: Run) -> Findings:
    window = request.window
    if window is None:
        raise TyperException("Missing option '--window'.")
    features, class_mapper = _what_maps(request)
    with open_with_mask(request.image, features, request.mask, request.nodata) as raster:
        height, width = raster.shape
        if min(height, width) < window:
            raise ValueError(
                f"{request.image}: is {height}×{width} pixels, smaller than the window"
            )
        if class_mapper is None:
            plan = WindowMap(raster, features, window, request.step)
        else:
            plan = class_mapper.class_map(raster, window, request.step)
        write_map(request.output, plan, class_mapper)

    rows, cols, depth = plan.shape
    facts: dict[str, object] = {"map": str(request.output), "rows": rows, "cols": cols}
    if class_mapper is None:
        facts["n_features"] = depth
        content = f"{depth:,} features"
    else:
        facts["classes"] = class_mapper.classes_
        content = "labels"
    line = f"Wrote {request.output}: {rows:,}×{cols:,} windows of {content}"
    return Findings(facts, show=lambda: terminal.show(line))


def _what_maps[Model](request: MapMaking[Model]) -> tuple[TextureTransformer, ClassMapper | None]:
    """The features, and their model if it turns them into classes."""
    if request.model_path is None:
        return build_features(request.asked), None
    model = request.model
    features = features_of(model, request.model_path, request.asked)
    return features, model if isinstance(model, ClassMapper) else None


MAP_WINDOWS: Handler[MapMaking[Any]] = Handler(
    _map_windows, "--window --step --model --mask --nodata --features --set --rotation-invariant"
)
