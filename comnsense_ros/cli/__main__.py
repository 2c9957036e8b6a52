"""`python -m comnsense_ros.cli` is the `comnsense` command."""

import sys

from comnsense_ros.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
