"""The command line: arguments in, library calls, files out."""

from crosstopic.cli.app import main

__all__ = ["main"]
