"""A last-resort finder for the modules that pickles from release 0.1.0 name, and that have moved.

``import fastex`` installs it, so it imports nothing until one of them is asked for.
"""

import sys
lazy from importlib.machinery import ModuleSpec
lazy from types import ModuleType

lazy from .old_pickles import stand_in

# Each module's classes that can be in a pickle. This describes old files, so it never changes.
_OLD_MODULES = {
    "fastex.descriptors": [],
    "fastex.descriptors.dmd_pattern": ["DMDPattern"],
    "fastex.features.embedding": ["TextureEmbedding"],
    "fastex.features.fisher": ["FisherVector"],
    "fastex.models": [],
    "fastex.models.classifier": ["TextureClassifier"],
    "fastex.models.compactor": ["ColumnScaler", "Compactor"],
    "fastex.models.extraction": ["BandFeatures"],
    "fastex.models.forest": ["RandomForest"],
    "fastex.models.guide": ["ClassGuide"],
    "fastex.models.index": ["TextureIndex"],
    "fastex.models.sources": ["Sources"],
    "fastex.models.svm": ["LinearSVM"],
}


class _OldModules:
    """Both the finder and the loader, in the terms of `importlib`."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name not in _OLD_MODULES:
            return None
        return ModuleSpec(name, self, is_package=not _OLD_MODULES[name])  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None  # An ordinary module will do.

    def exec_module(self, module: ModuleType) -> None:
        for class_name in _OLD_MODULES[module.__name__]:
            setattr(module, class_name, stand_in(class_name))


def install() -> None:
    sys.meta_path.append(_OldModules())
