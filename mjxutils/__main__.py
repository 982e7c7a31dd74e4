"""Runs the command as `python -m mjxutils`."""

import sys

from mjxutils.cli.main import main

sys.exit(main())
