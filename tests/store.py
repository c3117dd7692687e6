"""A throwaway store, and the ways a user reaches it."""

import contextlib
import io
import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import typer.main

import cli
from graph import RefundDesk
from graph.domain.refund import Actor
from graph.service.wiring import App
from graph.settings import Settings

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, str(ROOT / "cli.py")]
STAFF, REVIEWER = Actor("staff", "cli"), Actor("reviewer", "cli")
# Typer rebuilds the whole command tree on each call, which takes half the time of a read-only command.
get_cached_command = cache(typer.main.get_command)


class Result(NamedTuple):
    code: int
    out: str
    err: str


class Store:
    def __init__(self, folder, monkeypatch, cluster=None, template=None):
        self.folder, self._monkeypatch = folder, monkeypatch
        self._apps, self._processes = [], []
        self.exit_stack = contextlib.ExitStack()  # closed before the apps and databases
        self.set(REFUND_GRAPH_LANG="en")
        self.cluster, self._databases = cluster, []
        self.start_afresh("home", postgres=bool(cluster), template=template)

    def start_afresh(self, name, *, postgres, template=None):
        """Point later commands at a new store: a copy of `template`, or by default one that is not yet created."""
        self.home, url = self.folder / name, ""
        if postgres:
            url = template.copy_postgres() if template else self.cluster.new_database()
            self._databases.append(url)
        elif template:
            template.copy_sqlite(self.home)
        self.set(REFUND_GRAPH_HOME=self.home, REFUND_GRAPH_DATABASE_URL=url)

    def holds(self, text):
        """Whether the text is anywhere in the store."""
        if url := os.environ["REFUND_GRAPH_DATABASE_URL"]:
            dump = self.cluster.dump(url)
            return text.encode() in dump or text.encode().hex().encode() in dump
        return any(text.encode() in path.read_bytes() for path in self.home.glob("*.db*"))

    def set(self, **settings):
        for name, value in settings.items():
            self._monkeypatch.setenv(name, str(value))

    def terms(self, text, **saved_as):
        self.home.mkdir(exist_ok=True)
        (self.home / "terms.md").write_text(text, **saved_as)

    def policy(self, text):
        self.home.mkdir(exist_ok=True)
        (self.home / "policy.toml").write_text(text)

    def app(self):
        """The product's parts, in this process, with the settings as they now stand."""
        self._apps.append(App(Settings.load()))
        return self._apps[-1]

    def desk(self, **options):
        """The Python API, on this store."""
        self._apps.append(RefundDesk(**options))
        return self._apps[-1]

    def cli(self, *arguments, stdin=""):
        """A command, run in this process."""
        out, err = io.StringIO(), io.StringIO()
        with (
            patch.object(sys, "argv", ["refund-graph", *map(str, arguments)]),
            patch.object(sys, "stdin", io.StringIO(stdin)),
            patch.object(typer.main, "get_command", get_cached_command),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            try:
                cli.main()
            except SystemExit as stop:
                return Result(stop.code or 0, out.getvalue(), err.getvalue())

    def json(self, *arguments, **options):
        result = self.cli(*arguments, "--json", **options)
        assert result.code == 0, result
        return json.loads(result.out)

    def fails(self, *arguments):
        """The one sentence that a command which cannot do its job must give."""
        result = self.cli(*arguments)
        assert (result.code, len(result.err.strip().splitlines())) == (1, 1), result
        return result.err

    def spawn(self, *arguments, command=COMMAND, output=subprocess.PIPE, **settings):
        """A command in a process of its own."""
        environment = {**os.environ, **{name: str(value) for name, value in settings.items()}}
        pipes = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        self._processes.append(subprocess.Popen([*command, *map(str, arguments)], env=environment, text=True, **pipes))
        return self._processes[-1]

    def race(self, *commands, **settings):
        processes = [self.spawn(*command, **settings) for command in commands]
        outputs = [process.communicate(timeout=180) for process in processes]
        return [Result(process.returncode, *output) for process, output in zip(processes, outputs, strict=True)]

    def file(self, text, name="orders.csv"):
        (self.folder / name).write_text(text, encoding="utf-8")
        return self.folder / name

    def load(self, text, gateway="sandbox", *flags):
        return self.json("orders", "import", self.file(text), "--gateway", gateway, *flags)

    def paid(self):
        """What the sandbox itself recorded."""
        return [(payment["order_id"], payment["amount"]) for payment in self.json("demo", "payments")]

    def statuses(self):
        return [refund["status"] for refund in self.json("refunds", "list")]

    def close(self):
        self.exit_stack.close()
        for process in self._processes:
            process.kill()
            process.communicate()
        for app in self._apps:
            app.close()
        for url in self._databases:
            self.cluster.drop_database(url)
