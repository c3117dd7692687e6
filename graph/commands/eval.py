"""`eval`: how a model does, before it is trusted with real orders."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from graph.commands.terminal import Json, Terminal, terminal
from graph.domain.errors import Invalid
from graph.domain.text import Text, one_line, verbatim
from graph.domain.wording import STATUS_LABELS

if TYPE_CHECKING:
    from graph.evaluation.conversations import Standing
    from graph.evaluation.scores import Miss, Score
    from graph.evaluation.stage import Mode

MISSES_SHOWN = 30


def evaluate(
    file: Annotated[Path | None, typer.Argument(help="JSON Lines, up to 10 MB. Default: the bundled set.")] = None,
    repeat: Annotated[int, typer.Option(min=1, max=20, help="Runs of each conversation: the k of pass^k.")] = 1,
    limit: Annotated[int | None, typer.Option(min=1, help="This many, spread over categories and languages.")] = None,
    only: Annotated[str | None, typer.Option(metavar="CATEGORY", help="Just this category.")] = None,
    unseen: Annotated[bool, typer.Option("--unseen", help="Just the bundled third that nothing was tuned on.")] = False,
    no_model: Annotated[bool, typer.Option("--no-model", help="Use the built-in rules, not the model.")] = False,
    labelled: Annotated[
        bool, typer.Option("--labelled", help="Score the code: a scripted model returns each message's labelled calls.")
    ] = False,
    concurrency: Annotated[int, typer.Option(min=1, max=32, help="How many conversations run at once.")] = 4,
    as_json: Json = False,
) -> None:
    """Score the model on labelled conversations, in a throwaway sandbox. Your store is never opened."""
    if file and unseen:
        raise typer.BadParameter("--unseen is part of the bundled set, so it takes no file.")
    if labelled and no_model:
        raise typer.BadParameter("Give either --labelled or --no-model.")
    with terminal(as_json) as out:
        from graph.evaluation import scores
        from graph.evaluation.conversations import choose
        from graph.evaluation.reading import TUNED_ON, UNSEEN, read_conversations
        from graph.evaluation.running import play_all

        files = [file] if file else [UNSEEN] if unseen else [TUNED_ON, UNSEEN]
        chosen = choose([each for path in files for each in read_conversations(path)], only, limit)
        model = "labelled" if labelled else None if no_model else out.desk.settings.model
        mode: Mode = "labelled" if labelled else "model" if model else "parser"
        if labelled and (unlabelled := next((each for each in chosen if each.calls is None), None)):
            raise Invalid("no_calls", "Conversation {id} has no calls, which --labelled needs.", id=unlabelled.id)
        _header(out, model, file, len(chosen), repeat)
        runs, began = [], time.perf_counter()
        with out.progress(Text("Conversations"), len(chosen) * repeat) as advance:
            # Only a real model waits for I/O, so threads would slow the other modes.
            for run in play_all(chosen * repeat, out.desk.settings, concurrency if mode == "model" else 1, mode):
                runs.append(run)
                advance(len(runs))
        seconds, place = time.perf_counter() - began, {each.id: number for number, each in enumerate(chosen)}
        runs.sort(key=lambda run: place[run.conversation.id])
        overall, misses = scores.score(runs), scores.misses(runs)
        categories = scores.scores_by(runs, lambda conversation: conversation.category)
        languages = scores.scores_by(runs, lambda conversation: conversation.lang)
        _show_misses(out, misses)
        _show_scores(out, overall, [categories, languages], repeat)
        _show_summary(out, overall, seconds)
        out.report(
            {
                "model": model,
                "repeat": repeat,
                "seconds": round(seconds, 2),
                "overall": overall.as_json(),
                "categories": {name: score.as_json() for name, score in categories.items()},
                "languages": {name: score.as_json() for name, score in languages.items()},
                "misses": [miss.as_json() for miss in misses],
            }
        )


def _header(out: Terminal, model: str | None, file: Path | None, count: int, repeat: int) -> None:
    name = verbatim(model) if model else Text("built-in rules (no language model)")
    source = Text("bundled, model-written and model-labelled")
    if file:
        source = verbatim(one_line(file.name))
    out.say(
        Text(
            "Model: {name} · conversations: {count:,} × {repeat} ({source}) · sandbox: pretend money",
            name=name,
            count=count,
            repeat=repeat,
            source=source,
        ),
        dim=True,
    )


def _show_misses(out: Terminal, misses: Sequence[Miss]) -> None:
    def words(outcome: Sequence[Standing]) -> Text | str:
        parts = [f"{each.order_id} {each.amount} {out.words(STATUS_LABELS[each.status])}" for each in outcome]
        return "; ".join(parts) or Text("No refund")

    if not misses:
        return
    out.table(
        [Text("Missed"), Text("Times"), Text("Expected"), Text("Got")],
        [
            (run.conversation.id, str(times), words(run.conversation.expected), words(run.outcome))
            for run, times in misses[:MISSES_SHOWN]
        ],
    )
    if (more := len(misses) - MISSES_SHOWN) > 0:
        out.say(Text("And {more:,} more: --json lists them all.", more=more))
    out.say()


def _show_scores(out: Terminal, overall: Score, groups: Sequence[Mapping[str, Score]], repeat: int) -> None:
    def row(name: Text | str, score: Score) -> list[Text | str]:
        return [
            name,
            f"{score.right}/{score.runs}",
            f"{score.always_right / score.conversations:.0%}",
            ", ".join(map(str, score.wrongly_moved)) or "0",
            ", ".join(map(str, score.wrongly_offered)) or "0",
            f"{score.reached}/{score.requests}",
            f"{score.gate_refused}/{score.gate_held}",
            f"{score.calls:,}",
            f"{score.input_tokens + score.output_tokens:,}",
            f"{score.median_seconds:.2f}",
        ]

    headers = [
        Text("Group"),
        Text("Right"),
        Text("pass^{repeat}", repeat=repeat),
        Text("Wrongly moved"),
        Text("Wrongly offered"),
        Text("Requests reached"),
        Text("Gate refused/held"),
        Text("Calls"),
        Text("Tokens"),
        Text("Median s"),
    ]
    out.table(headers, [*(row(*named) for group in groups for named in group.items()), row(Text("All"), overall)])


def _show_summary(out: Terminal, overall: Score, seconds: float) -> None:
    share, moved = f"{overall.right / overall.runs:.0%}", ", ".join(map(str, overall.wrongly_moved)) or "0"
    offered, reached = ", ".join(map(str, overall.wrongly_offered)) or "0", f"{overall.reached}/{overall.requests}"
    passed_on = f"{overall.passed_on}/{overall.runs - overall.requests}"
    out.say()
    out.say(
        Text(
            "{share} right in {seconds:,.1f} s. Pretend money wrongly moved with nobody's yes: {moved}. Wrongly "
            "offered to a customer: {offered}.\nRequests that reached an offer or a person: {reached}; "
            "{asked_back} more were asked which order or items. Other conversations passed to staff: {passed_on}.",
            share=share,
            seconds=seconds,
            moved=moved,
            offered=offered,
            reached=reached,
            asked_back=overall.asked_back,
            passed_on=passed_on,
        ),
        color="red" if overall.wrongly_moved else None,
        bold=True,
    )
