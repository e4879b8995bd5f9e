"""Read a fit: transfer, bounds, quality, convergence, comparisons, plots and reports.

The names are in ``__init__.pyi``, and each is imported when it is first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
