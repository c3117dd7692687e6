"""Real processes that start in milliseconds, forked from one single-threaded helper that has done the imports."""

import multiprocessing
import os
from multiprocessing import forkserver
from unittest.mock import patch

from tests.store import ROOT

_FORKS = multiprocessing.get_context("forkserver")


def start(function, *arguments):
    _FORKS.set_forkserver_preload(["tests.proof.preloaded"])
    # The helper is not given our `sys.path`, and says nothing if its import fails.
    with patch.dict(os.environ, PYTHONPATH=str(ROOT)):
        forkserver.ensure_running()
    process = _FORKS.Process(target=function, args=arguments, daemon=True)
    process.start()
    return process


def end(process):
    process.kill()
    process.join()
