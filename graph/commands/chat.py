"""`chat`: a conversation, as a customer would have it."""

from typing import TYPE_CHECKING, Annotated

import typer

from graph.commands.output.header import header
from graph.commands.terminal import Json, Terminal, terminal
from graph.domain import replies
from graph.domain.case import Ask
from graph.domain.errors import RefundGraphError
from graph.domain.refund import Actor, Refund
from graph.domain.text import Text
from graph.domain.wording import NO_REFUND

if TYPE_CHECKING:
    from graph.queries.results import CaseResult
    from graph.queries.views import CaseView


def chat(
    customer: Annotated[
        str | None, typer.Option(help="Talk as this customer, who reaches only their own orders.")
    ] = None,
    thread: Annotated[str | None, typer.Option(help="Continue this conversation.")] = None,
    as_json: Json = False,
) -> None:
    """Have a conversation, as a customer would: in words, or by choosing numbers. End it with Ctrl-D."""
    with terminal(as_json) as out:
        talk = _Conversation(out, customer, thread)
        header(out)
        out.desk.load_graph()
        talk.run()
        if talk.case:
            again = out.command(f"chat --thread {talk.thread}")
            out.say(Text("To continue: {again}", again=again), dim=True)
        out.report(talk.case.as_json() if talk.case else None)
        if talk.failed and not out.can_ask:
            raise typer.Exit(1)


class _Conversation:
    def __init__(self, out: Terminal, customer: str | None, thread: str | None) -> None:
        self.out, self.desk, self.actor = out, out.desk, Actor(out.actor.name, "chat")
        self.thread = None if thread is None else self.desk.conversations.find(thread, customer)
        self.customer = None if customer is None else self.desk.conversations.customer_id(customer)
        if view := self.view():
            self.customer = view.case.customer
        self.case: CaseResult | None = None
        self.failed, self._staff_replies_shown = False, 0

    def run(self) -> None:
        from graph.conversations.unanswered import Unanswered

        typed: str | None = ""
        while typed is not None and typed.strip() not in ("exit", "quit", "退出"):
            try:
                typed = self._step(typed)
            except RefundGraphError as error:
                self.out.warn(error.text)
                self.thread = error.thread if isinstance(error, Unanswered) else self.thread
                self.failed, typed = True, ""

    def _step(self, typed: str) -> str | None:
        """Sends what was typed, offers what can come next, and returns what is typed then."""
        from graph.commands import chat_menu

        self._show_staff_replies()
        if typed.strip():
            self.send(Ask(message=typed))
        options = chat_menu.options(self)
        chat_menu.show(self.out, [option.label for option in options])
        words = self.out.ask(Text("You: "))
        if len(chosen := chat_menu.numbers_in(words or "", len(options))) != 1:
            return words
        self._show_staff_replies()
        options[chosen[0] - 1].choose()
        return ""

    def view(self) -> CaseView | None:
        return None if self.thread is None else self.desk.conversations.view(self.thread)

    def send(self, ask: Ask) -> None:
        if self.thread is None:
            self._show(self.desk.submit(ask._replace(customer=self.customer, confirms=True), by=self.actor))
        else:
            self._show(self.desk.add(self.thread, ask, by=self.actor))

    def press(self, refund: Refund, button: str) -> None:
        thread = self.thread or refund.thread
        if button == "withdraw":
            self._show(self.desk.withdraw(thread, refund.id, by=self.actor))
        else:
            self._show(self.desk.confirm(thread, button == "confirm", refund_id=refund.id, by=self.actor))

    def add_photo(self, thread: str, data: bytes) -> None:
        self.desk.photos.add(thread, data, by=self.actor)
        self.out.agent_says(self.out.words(Text("Thank you, I have the photo.")))

    def _show(self, case: CaseResult) -> None:
        self.case, self.thread = case, case.thread
        view = self.desk.conversations.view(case.thread)
        self.out.agent_says(case.reply)
        self._staff_replies_shown = view.case.replies
        for line in view.ledger_lines(case.paid):
            if line != NO_REFUND:  # to a customer, it would read as a refusal
                self.out.system(line)
        if view.case.with_staff and not case.reply:
            self.out.say(Text("Staff will read this. Press Enter to see whether they have answered."), dim=True)

    def _show_staff_replies(self) -> None:
        if (view := self.view()) and view.case.replies > self._staff_replies_shown:
            for reply in self.desk.conversations.timeline(view).from_staff:
                if reply.number > self._staff_replies_shown:
                    self.out.agent_says(self.out.words(replies.from_staff(reply.text)))
            self._staff_replies_shown = view.case.replies
