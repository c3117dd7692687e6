"""`cases list`, `reply` and `cases close`: conversations that the agent has passed to staff."""

from typing import Annotated

import typer

from graph.commands.terminal import Json, Thread, terminal
from graph.domain.text import Text, one_line
from graph.domain.wording import moment, timestamp


def list_cases(as_json: Json = False) -> None:
    """List the conversations that need a person."""
    with terminal(as_json) as out:
        found = out.desk.inbox.handed_over()
        out.report(
            [
                {
                    "thread": case.thread,
                    "customer": case.customer,
                    "at": timestamp(turn.at),
                    "message": turn.message,
                    "answered": case.staff_have_answered,
                    "error": case.error and out.words(case.error),
                }
                for case, turn in found
            ]
        )
        if found:
            out.table(
                [Text("Thread"), Text("Customer"), Text("Since"), Text("Waits for"), Text("Message")],
                [
                    (
                        case.thread,
                        case.customer or "-",
                        moment(turn.at),
                        Text("the customer") if case.staff_have_answered else Text("us"),
                        one_line(turn.message, 60),
                    )
                    for case, turn in found
                ],
            )
        else:
            out.say(Text("No conversation needs a person."))


def reply(
    thread: Thread,
    text: Annotated[str, typer.Argument(help="The customer reads it as it is.")],
    close: Annotated[bool, typer.Option("--close", help="Give the conversation back to the agent.")] = False,
    as_json: Json = False,
) -> None:
    """Answer a customer. The agent is silent in that conversation until you close it."""
    with terminal(as_json) as out:
        conversations = out.desk.conversations
        before = conversations.view(conversations.find(thread))
        for turn in conversations.timeline(before).turns:
            if turn.message and turn.number >= (before.case.handed_over or before.case.turn + 1):
                out.say(Text("In answer to: “{words}”", words=one_line(turn.message, 8000)), dim=True)
        view = conversations.reply(before.case.thread, text, by=out.actor, close=close, seen=before.case.turn)
        out.report(view.as_json(out.lang))
        command = out.command(f"cases close {view.case.thread}")
        out.say(
            Text("Sent, and closed.") if close else Text("Sent. When you have finished: {command}", command=command)
        )


def close(thread: Thread, as_json: Json = False) -> None:
    """Say that you have dealt with a conversation, which gives it back to the agent."""
    with terminal(as_json) as out:
        view = out.desk.conversations.close(out.desk.conversations.find(thread))
        out.report(view.as_json(out.lang))
        out.say(Text("Closed thread {thread}.", thread=view.case.thread))
