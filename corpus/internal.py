"""What the layers above may import beside the public names. Any of it can change.

The names are in ``internal.pyi``, and each is imported when it is first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__package__, __file__)
