"""`recover`: finishing what a crash or an outage left."""

from graph.commands.terminal import Json, terminal
from graph.domain.refund import Refund
from graph.domain.text import Text
from graph.domain.wording import ledger_line


def recover(as_json: Json = False) -> None:
    """Finish whatever a crash or an outage left. Safe at any time."""
    with terminal(as_json) as out:
        from graph.queries.views import refund_json

        done = out.desk.recover(lambda seconds: out.say(_patience(seconds)))
        for thread in done.threads:
            out.say(Text("Finished thread {thread}", thread=thread))
        for refund in done.refunds.values():
            if refund.problem:
                out.say(refund.problem, color="yellow")
            out.system(ledger_line(refund, paid_now=refund.id in done.paid))
        if not (done.threads or done.refunds or done.failures):
            out.say(Text("Nothing was left unfinished."))
        if done.unfinished:
            out.say(_still_open(done.unfinished), color="yellow")
        failures = list({error.text: error for error in done.failures}.values())
        out.report(
            {
                "threads": done.threads,
                "refunds": [refund_json(refund, out.lang) for refund in done.refunds.values()],
                "unfinished": [refund.id for refund in done.unfinished],
                "errors": [out.words(error.text) for error in failures],
            }
        )
        for error in failures[:-1]:
            out.warn(error.text)
        if failures:
            raise failures[-1]


def _still_open(unfinished: list[Refund]) -> Text:
    return Text(
        "Refunds still unfinished: {count}, of which {stuck} need a person (see `refund-graph payouts list`). "
        "Run `refund-graph recover` again later.",
        count=len(unfinished),
        stuck=sum(refund.needs_person for refund in unfinished),
    )


def _patience(seconds: float) -> Text:
    return Text(
        "Waiting {seconds:.0f} s, in case the gateway is still working on an unanswered request…", seconds=seconds
    )
