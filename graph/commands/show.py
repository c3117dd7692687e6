"""`show`: one case with its timeline."""

from graph.commands.output.review_card import review_card
from graph.commands.terminal import Json, Thread, terminal
from graph.domain.case import StaffReply, Turn
from graph.domain.money import Money
from graph.domain.refund import Status
from graph.domain.replies import picked
from graph.domain.text import Text, one_line
from graph.domain.wording import MODEL_SAID, event_label, moment


def show(thread: Thread, as_json: Json = False) -> None:
    """Show one case with its timeline."""
    with terminal(as_json) as out:
        from graph.queries.views import step_json

        conversations = out.desk.conversations
        view = conversations.view(conversations.find(thread))
        steps, by_id = conversations.timeline(view).in_order(), {refund.id: refund for refund in view.refunds}
        photos = [photo.id for photo in out.desk.photos.of_case(view.case.thread)]
        out.report({**view.as_json(out.lang), "photos": photos, "timeline": [step_json(s, out.lang) for s in steps]})
        out.say(Text("Thread: {thread}", thread=view.case.thread), bold=True)
        for step in steps:
            if isinstance(step, Turn):
                what = f"“{one_line(step.message, 8000)}”" if step.message else out.words(picked(step) or "-")
            elif isinstance(step, StaffReply):
                what = out.words(Text("To the customer: “{words}”", words=one_line(step.text, 8000)))
            else:
                refund = by_id[step.refund_id]
                note = f" — {one_line(out.words(step.note), 8000)}" if step.note else ""
                amount = Money(step.amount_minor, refund.currency)
                what = f"{out.words(event_label(step.kind))}: {refund.order_id} {amount}{note}"
            out.say(f"  {moment(step.at)}  {step.actor} ({step.via})  {what}")
            if isinstance(step, Turn) and step.answer:
                out.say(f"    {out.words(MODEL_SAID)}{one_line(step.answer, 4000)}", dim=True)
        for refund in view.waiting(Status.AWAITING_APPROVAL) if not as_json else ():
            review_card(out, refund)
        if photos:
            out.say(Text("Photos: {count}. See them on the case's page in the inbox.", count=len(photos)))
        if view.case.error:
            out.say(view.case.error, color="yellow")
        out.agent_says(view.reply)
        for line in view._replace(told=view.refunds).ledger_lines():
            out.system(line)
