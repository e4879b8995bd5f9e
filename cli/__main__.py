"""``python -m crosstopic.cli``."""

import sys

from crosstopic.cli import main

if __name__ == "__main__":
    sys.exit(main())
