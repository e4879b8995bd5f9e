"""Read a program, sample it, and hold and store the result."""

from crosstopic.inference.fitting import fit
from crosstopic.inference.result import Fit, load

__all__ = ["Fit", "fit", "load"]
