"""A throwaway Postgres server on a loopback port."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.loopback import free_port

# Postgres will not run as root. Debian's package makes this account.
OWNER = "postgres" if os.geteuid() == 0 else None


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = debian[-1] if debian else shutil.which(name)
    assert found, "PostgreSQL's server is not installed"
    return str(found)


class Cluster:
    def __init__(self, *, fsync=False):
        self.folder, self.port, self._numbers = (
            Path(tempfile.mkdtemp(prefix="refund-graph-pg-")),
            free_port(),
            itertools.count(),
        )
        settings = (
            f"listen_addresses=127.0.0.1 port={self.port} unix_socket_directories= fsync={fsync} max_connections=200"
        )
        self._options = " ".join(f"-c {setting}" for setting in settings.split())

    def __enter__(self):
        if OWNER:
            shutil.chown(self.folder, OWNER)
        # A linguistic collation, as most real databases have.
        self._run(
            "initdb",
            "-U",
            "postgres",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-sync",
            "--locale=C",
            "--locale-provider=icu",
            "--icu-locale=en-US",
            "data",
        )
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "-D", "data", "-l", "log", "-o", self._options, "-w", "start")

    def stop(self):
        """As a crash would."""
        self._run("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")

    def url(self, database):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def new_database(self, template_url=None):
        """Return the URL of a new database: empty, or a copy of the one at `template_url`."""
        name = f"store_{next(self._numbers)}"
        template = template_url.rpartition("/")[2] if template_url else "DEFAULT"
        self._execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def drop_database(self, url):
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def dump(self, url):
        return self._run("pg_dump", url)

    def _execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _run(self, name, *arguments):
        result = subprocess.run([program(name), *arguments], cwd=self.folder, user=OWNER, capture_output=True)
        assert result.returncode == 0, result.stderr.decode()
        return result.stdout
