"""Runs the machine against this checkout or another, and prints each kind of fault that it finds."""

import argparse
import contextlib
import os
import runpy
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from unittest.mock import patch

import pytest

from tests.proof.facts import machine
from tests.proof.facts.back_end import BackEnd


@contextlib.contextmanager
def store_of(product):
    """The checkout's own throwaway store, with no setting from the shell or from a .env file."""
    sys.path.insert(0, str(product))
    store_class = runpy.run_path(str(product / "tests" / "store.py"))["Store"]
    assert Path(sys.modules["graph"].__file__).is_relative_to(product)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), patch.dict(os.environ, clear=True):
        yield store_class(Path(folder), pytest.MonkeyPatch())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--product", type=Path, default=Path(__file__).parents[3], help="the checkout to run")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--rounds", type=int, default=3, help="how many runs of each theme")
    parser.add_argument("--theme", action="append", choices=machine.THEMES, help="only this one; repeatable")
    parser.add_argument("--shorten", action="store_true", help="cut each fault's run down to the steps that it needs")
    options = parser.parse_args()
    reached, found = Counter(), defaultdict(list)
    with store_of(options.product.resolve()) as store, BackEnd() as back_end:
        for run in machine.runs(options.seed, options.rounds, options.theme or machine.THEMES):
            office = machine.play(store, back_end, run)
            reached += office.reached
            for kind in office.kinds_of_fault:
                found[kind].append(f"{run.theme} {run.seed}")
            new = [kind for kind in office.kinds_of_fault if len(found[kind]) == 1]
            if options.shorten:
                for shorter in (machine.shortened(store, back_end, run, kind) for kind in new):
                    print(machine.play(store, back_end, shorter).story, end="\n\n", flush=True)
            elif new:
                print(office.story, end="\n\n", flush=True)
    print("Reached:", dict(sorted(reached.items())))
    for kind, where in sorted(found.items()):
        print(f"Found {kind} in {len(where)}: {', '.join(where)}")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
