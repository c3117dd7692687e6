"""Runs the periodic jobs on Procrastinate, so that each tick goes to one of the processes that share a Postgres."""

import asyncio
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import procrastinate
from procrastinate.jobs import Status
from psycopg_pool import AsyncConnectionPool

from graph import logs
from graph.service.desk import RefundDesk

RESTART_SECONDS = 1
STOP_SECONDS = 30


def work(
    desk: RefundDesk, conninfo: str, ticks: Mapping[str, tuple[Callable[[], None], int]], stop: threading.Event
) -> None:
    """Procrastinate's worker ends when it loses the database, so it is started again until `stop` is set."""
    while not stop.is_set():
        try:
            # psycopg refuses Windows' default event loop.
            with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
                runner.run(_work(desk, _queue(conninfo, ticks), 2 * len(ticks), stop))
        except Exception:
            logs.log.exception("worker_failed")
        stop.wait(RESTART_SECONDS)


def _queue(conninfo: str, ticks: Mapping[str, tuple[Callable[[], None], int]]) -> procrastinate.App:
    def pool(**options: object) -> AsyncConnectionPool:
        return AsyncConnectionPool(**{**options, "min_size": 1, "max_size": 2, "timeout": 5})  # type: ignore[arg-type]

    queue = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=conninfo, pool_factory=pool))

    def every(seconds: int, name: str, task: Callable[..., object]) -> None:
        # A tick takes no lock of Procrastinate's, so one that dies with its process blocks none after it.
        queue.periodic(cron=f"* * * * * */{seconds}")(queue.task(name=name, queueing_lock=name)(task))

    async def drop_dead_ticks(timestamp: int) -> None:
        for job in await queue.job_manager.get_stalled_jobs():
            await queue.job_manager.finish_job(job, Status.FAILED, delete_job=True)

    for name, (tick, seconds) in ticks.items():
        every(seconds, name, lambda timestamp, tick=tick: tick())
    every(30, "drop_dead_ticks", drop_dead_ticks)
    return queue


async def _migrate_queue_schema(queue: procrastinate.App) -> None:
    """Upgrade a schema created by Procrastinate 3.10 to 3.12, in one transaction. Procrastinate records no version."""
    row = await queue.connector.execute_query_one_async("SELECT to_regtype('procrastinate_lock_mode') AS lock_mode")
    if row["lock_mode"] is None:
        paths = sorted(Path(queue.schema_manager.get_migrations_path()).glob("03.1[12].*.sql"))
        script = "\n".join(path.read_text(encoding="utf-8") for path in paths)
        # CONCURRENTLY is not allowed in a transaction, and the queue holds only a few rows.
        script = script.replace("INDEX CONCURRENTLY", "INDEX").replace("%", "%%")
        await queue.connector.execute_query_async(script)


async def _work(desk: RefundDesk, queue: procrastinate.App, concurrency: int, stop: threading.Event) -> None:
    async with queue.open_async():
        with desk.background.setting_up("procrastinate_jobs") as is_missing:
            if is_missing:
                await queue.schema_manager.apply_schema_async()
            else:
                await _migrate_queue_schema(queue)
        worker = asyncio.create_task(
            queue.run_worker_async(
                concurrency=concurrency,
                delete_jobs="always",
                install_signal_handlers=False,
                shutdown_graceful_timeout=STOP_SECONDS,
            )
        )
        while not (stop.is_set() or worker.done()):
            await asyncio.sleep(0.2)
        worker.cancel()
        with suppress(asyncio.CancelledError):
            await worker
