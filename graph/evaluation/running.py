"""Plays many conversations at once, each on a stage that no other is using."""

from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from graph.evaluation.conversations import Conversation
from graph.evaluation.stage import Mode, Played, Stage
from graph.settings import Settings


def play_all(
    conversations: Sequence[Conversation], settings: Settings, concurrency: int, mode: Mode
) -> Iterator[Played]:
    """Yields them as they finish. After an outage or an interrupt, those under way finish and no more start."""
    currencies = {order.currency for each in conversations for order in each.orders}
    with ExitStack() as stack:
        folder, free = Path(stack.enter_context(TemporaryDirectory(prefix="refund-graph-eval-"))), []
        for number in range(min(concurrency, len(conversations))):
            free.append(stage := Stage(folder / str(number), settings, currencies, mode))
            stack.callback(stage.desk.close)
            stage.prepare()  # in turn, since Alembic's context is global
        pool, to_do = stack.enter_context(ThreadPoolExecutor(concurrency)), list(reversed(conversations))
        busy: dict[Future[Played], Stage] = {}
        while to_do or busy:
            while to_do and free:
                stage = free.pop()
                busy[pool.submit(stage.play, to_do.pop())] = stage
            for finished in wait(busy, return_when=FIRST_COMPLETED).done:
                free.append(busy.pop(finished))
                yield finished.result()
