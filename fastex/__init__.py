"""Fast texture analysis. Names load on first use, so importing this is instant."""

import os

import lazy_loader

if os.path.isfile(os.path.join(__path__[0], "kernels")):  # noqa: PTH113
    # A checkout without symbolic links, as on Windows: find kernels/ beside this package.
    __path__.append(os.path.dirname(__path__[0]))  # noqa: PTH120

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.1.0"
