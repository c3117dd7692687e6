"""`make bench`. Name parts to run only those: `python -m benchmarks speed safety crowd scale sync`."""

import sys
from importlib import import_module

from benchmarks.rig import stand_in

with stand_in() as url:
    for part in sys.argv[1:] or ("speed", "safety", "crowd"):
        import_module(f"benchmarks.{part}").report(url)
