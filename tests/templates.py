"""Migrated databases, built once per test process and copied for each test."""

import shutil
from functools import cached_property

from graph import RefundDesk
from graph.settings import Settings


class StoreTemplate:
    """The ledger as the product leaves it after its first start: migrated, with the demo orders."""

    def __init__(self, directory, cluster):
        self._directory, self._cluster = directory, cluster

    def copy_sqlite(self, home):
        home.mkdir(mode=0o700, parents=True)
        shutil.copy(self._sqlite_path, home)

    def copy_postgres(self):
        """Return the URL of a new database."""
        return self._cluster.new_database(template_url=self._postgres_url)

    @cached_property
    def _sqlite_path(self):
        self._migrate("")
        return self._directory / "ledger.db"

    @cached_property
    def _postgres_url(self):
        self._migrate(url := self._cluster.new_database())
        return url

    def _migrate(self, database_url):
        settings = Settings({"REFUND_GRAPH_HOME": str(self._directory), "REFUND_GRAPH_DATABASE_URL": database_url})
        with RefundDesk(settings) as desk:
            desk.ping()
