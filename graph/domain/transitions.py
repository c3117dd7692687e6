"""Every way in which a refund can change. Each returns a `Change`, which the ledger applies by compare-and-set."""

from collections.abc import Sequence
from typing import NamedTuple

from graph.domain.balance import Balance
from graph.domain.facts import Facts
from graph.domain.order import MANUAL
from graph.domain.policy import DAY, Policy
from graph.domain.refund import POLICY, SYSTEM, Actor, Refund, Status
from graph.domain.refund_lines import describe_refused, format_accepted
from graph.domain.text import Text, joined, verbatim


class Change(NamedTuple):
    before: Refund
    after: Refund
    actor: Actor = SYSTEM
    event: str | None = None
    """A new status is always an event in the trail. Any other change is one if this names it."""
    note: Text | None = None


# While it waits


def confirm(refund: Refund, customer: Actor) -> Change:
    return Change(refund, refund, customer, "confirmed")


def judge(refund: Refund, facts: Facts, doubts: Sequence[Text], reasons: Sequence[Text], now: float) -> Change:
    """With any reason it goes to a reviewer, and with none it is automatic."""
    judged = refund._replace(return_address=facts.return_address)
    if reasons:
        held = judged._replace(status=Status.AWAITING_APPROVAL, doubts=tuple(doubts), reasons=tuple(reasons))
        return Change(refund, held, POLICY)
    return Change(refund, _granted(judged, POLICY, facts.policy, now)._replace(automatic=True), POLICY)


def approve_first(refund: Refund, accepted: Refund, reviewer: Actor, why: str | None, message: str) -> Change:
    """`accepted` is `refund` with the amount and the items that `reviewer` accepts."""
    signed = accepted._replace(first_approver=reviewer.name, message=message)
    return Change(refund, signed, reviewer, "first_approval", _describe_acceptance(refund, accepted, why))


def approve(
    refund: Refund, accepted: Refund, reviewer: Actor, policy: Policy, now: float, why: str | None, message: str
) -> Change:
    approved = _granted(_update_goods(accepted), reviewer, policy, now)
    approved = approved._replace(later=(), decision_note=why, cleared_by=reviewer.name, message=message)
    if refund.restored and refund.gateway == MANUAL:  # whoever pays it must be warned too
        approved = approved._replace(problem=refund.problem)
    return Change(refund, approved, reviewer, note=_describe_acceptance(refund, accepted, why))


def reject(refund: Refund, reviewer: Actor, now: float, why: str | None, message: str) -> Change:
    rejected = _decided(refund, Status.REJECTED, reviewer, now)._replace(decision_note=why, message=message)
    return Change(refund, rejected, reviewer, note=verbatim(why) if why else None)


def add_photos(refund: Refund, actor: Actor, count: int) -> Change:
    return Change(refund, refund._replace(photos=count), actor, "photo")


def withdraw(refund: Refund, customer: Actor, now: float) -> Change:
    return Change(refund, _closed(refund, Status.WITHDRAWN, customer, now), customer)


def replace(refund: Refund, author: Actor, now: float) -> Change:
    replaced = _decided(refund, Status.WITHDRAWN, author, now)._replace(discarded=True)
    return Change(refund, replaced, author, note=Text("Replaced by a newer request."))


def expire(refund: Refund, now: float) -> Change:
    return Change(refund, _closed(refund, Status.EXPIRED, SYSTEM, now))


def require_reading(refund: Refund, later: Sequence[tuple[str, int]]) -> Change:
    return Change(refund, refund._replace(later=later))


def learn(refund: Refund, held: Balance, news: Sequence[Text]) -> Change:
    """Its order has changed. From here on that is known, and an approval given before no longer counts."""
    codes = {each.code for each in news}
    learned = refund._replace(
        reasons=(*(reason for reason in refund.reasons if reason.code not in codes), *news),
        reported_minor=held.order.most_reported_minor,
        elsewhere_minor=held.elsewhere_minor,
        earlier_minor=refund.earlier_minor + max(0, held.elsewhere_minor - refund.elsewhere_minor),
        first_approver=refund.first_approver if refund.decided_by else None,
        has_news=True,
    )
    return Change(refund, learned, event="order_changed", note=joined(news))


def note_problem(refund: Refund, problem: Text | None) -> Change:
    return Change(refund, refund._replace(problem=problem), event="order_changed", note=problem)


# While the goods come back


def track(refund: Refund, actor: Actor, number: str) -> Change:
    """The trail can never be pruned, so the number stays out of it."""
    return Change(refund, refund._replace(tracking=number), actor, "tracked")


def receive(refund: Refund, accepted: Refund, staff: Actor, now: float, why: str | None, message: str) -> Change:
    """The decision stays that of whoever allowed the return. The trail has who received it."""
    due = _update_goods(accepted)._replace(status=Status.APPROVED, message=message)
    problem = refund.problem if refund.restored and refund.gateway == MANUAL else None
    due = due._replace(returned_at=now, due_at=now, cleared_by=staff.name, problem=problem)
    notes = [Text("The goods came back."), _describe_acceptance(refund, accepted, why)]
    return Change(refund, due, staff, note=joined(filter(None, notes)))


# At the gateway


def claim(refund: Refund, now: float, quiet_seconds: float, instruction: str | None = None) -> Change:
    """Committed before the gateway is called, so that no payment can be without its record."""
    sending = refund._replace(status=Status.SENDING, sends=refund.sends + 1, sent_at=refund.sent_at or now)
    sending = sending._replace(instruction=refund.instruction or instruction)
    if refund.paused:
        sending = sending._replace(problem=None, needs_person=False)
    return Change(refund, sending._replace(resend_after=now + quiet_seconds, due_at=now), event=Status.SENDING)


def claim_as_found(refund: Refund, now: float) -> Change:
    """The gateway had it before a restore, so any report since may hold it, even one that was taken for news."""
    was_news = refund.has_news and refund.elsewhere_minor >= refund.amount_minor
    sent = refund._replace(
        sent_at=refund.created_at,
        elsewhere_minor=refund.elsewhere_minor - refund.amount_minor if was_news else refund.elsewhere_minor,
    )
    return claim(sent, now, 0)._replace(before=refund)


class Answer(NamedTuple):
    """What a gateway's answer leaves on the row, whatever it was."""

    reference: str | None
    problem: Text | None
    needs_person: bool
    due_at: float | None


def succeed(refund: Refund, answer: Answer) -> Change:
    return _answered(refund, refund._replace(status=Status.SUCCEEDED), answer)


def fail(refund: Refund, answer: Answer, now: float) -> Change:
    return _answered(refund, _failed(refund, now), answer)


def pend(refund: Refund, answer: Answer) -> Change:
    return _answered(refund, refund._replace(status=Status.PENDING, checks=refund.checks + 1), answer)


def lose_track(refund: Refund, answer: Answer, resend_after: float | None) -> Change:
    unknown = refund._replace(status=Status.UNKNOWN, checks=refund.checks + 1, resend_after=resend_after)
    return _answered(refund, unknown, answer)


def turn_away(refund: Refund, answer: Answer) -> Change:
    """The gateway did not take it, so it is as if it had never been sent."""
    unsent = refund._replace(status=Status.APPROVED, checks=refund.checks + 1, sends=0, sent_at=None, resend_after=None)
    return _answered(refund, unsent._replace(instruction=None), answer)


def fall_to_staff(refund: Refund, answer: Answer) -> Change:
    return _answered(refund, refund._replace(status=Status.AWAITING_PAYOUT, gateway=MANUAL), answer)


def watch(refund: Refund, until_next: float | None) -> Change:
    return Change(refund, refund._replace(due_at=until_next))


# By hand


def give_to_staff(refund: Refund, now: float, actor: Actor = SYSTEM) -> Change:
    return Change(
        refund, refund._replace(status=Status.AWAITING_PAYOUT, gateway=MANUAL, sent_at=now, due_at=None), actor
    )


def flag(refund: Refund, problem: Text) -> Change:
    return Change(refund, refund._replace(problem=problem, needs_person=True), event="stuck", note=problem)


def record_paid(refund: Refund, actor: Actor, reference: str, off_platform: bool) -> Change:
    paid = _settled(refund)._replace(
        status=Status.SUCCEEDED, reference=reference, problem=None, off_platform=off_platform
    )
    return Change(refund, paid, actor, "seen", verbatim(reference))


def await_recording(refund: Refund, due_at: float, checks: int = 0) -> Change:
    return Change(refund, refund._replace(unrecorded=True, due_at=due_at, checks=checks))


def end_recording(refund: Refund, *, is_there: bool, problem: Text | None = None) -> Change:
    ended = refund._replace(unrecorded=False, off_platform=not is_there, due_at=None)
    ended = ended._replace(problem=problem, needs_person=problem is not None)
    return Change(refund, ended, event="stuck" if problem else None, note=problem)


def leave_off_the_platform(refund: Refund) -> Change:
    return Change(refund, refund._replace(off_platform=True))


def record_unpaid(refund: Refund, actor: Actor, why: str, now: float) -> Change:
    failed = _settled(_failed(refund, now))._replace(problem=verbatim(why))
    return Change(refund, failed, actor, "seen", verbatim(why))


def reissue(refund: Refund, actor: Actor, new_id: str) -> Change:
    return Change(refund, _settled(refund), actor, "seen", Text("Paid by hand as {id}", id=new_id))


def supersede(refund: Refund, new_id: str) -> Change:
    return Change(refund, _settled(refund), event="seen", note=Text("Requested again as {id}", id=new_id))


def unflag(refund: Refund) -> Change:
    return Change(refund, refund._replace(problem=None, needs_person=False), event="order_changed")


def correct(refund: Refund, actor: Actor, reported_minor: int, elsewhere_minor: int) -> Change:
    corrected = refund._replace(reported_minor=reported_minor, elsewhere_minor=elsewhere_minor)
    return Change(refund, corrected, actor, "corrected")


# After a restore, or a change of policy


def restore(refund: Refund, actor: Actor, problem: Text | None) -> Change:
    return Change(refund, refund._replace(restored=True, cleared_by=None, problem=problem), actor, "restored")


def pause(refund: Refund, problem: Text, due_at: float) -> Change:
    status = Status.UNKNOWN if refund.status == Status.SENDING else refund.status
    paused = refund._replace(status=status, problem=problem, needs_person=True, due_at=due_at)
    return Change(refund, paused, event=None if refund.problem == problem else "stuck", note=problem)


def clear(refund: Refund, actor: Actor, now: float) -> Change:
    cleared = refund._replace(cleared_by=actor.name, problem=None, needs_person=False, due_at=now)
    return Change(refund, cleared, actor, "cleared")


def _update_goods(refund: Refund) -> Refund:
    """Remove refused units from `goods`. Until the decision is final, the customer is shown all that they asked for."""
    return refund._replace(goods=format_accepted(refund.lines)) if refund.refused_lines else refund


def _describe_acceptance(refund: Refund, accepted: Refund, why: str | None) -> Text | None:
    notes = [describe_refused(accepted)] if accepted.items != refund.items else []
    notes += [verbatim(why)] if why else []
    return joined(notes) if notes else None


def _failed(refund: Refund, now: float) -> Refund:
    accepted = refund.status in (Status.PENDING, Status.SUCCEEDED)
    return refund._replace(status=Status.FAILED, bounced_at=now if accepted else refund.bounced_at)


def _granted(refund: Refund, actor: Actor, policy: Policy, now: float) -> Refund:
    if refund.return_address:
        return _decided(refund, Status.AWAITING_RETURN, actor, now)._replace(return_by=now + policy.returns.days * DAY)
    return _decided(refund, Status.APPROVED, actor, now)._replace(due_at=now)


def _decided(refund: Refund, status: Status, actor: Actor, now: float) -> Refund:
    if refund.decided_by:  # a return was allowed, and that stands however it ends
        return refund._replace(status=status, problem=None)
    return refund._replace(status=status, decided_by=actor.name, decided_at=now, problem=None)


def _closed(refund: Refund, status: Status, actor: Actor, now: float) -> Refund:
    return _decided(refund, status, actor, now)._replace(discarded=refund.status == Status.AWAITING_CUSTOMER)


def _settled(refund: Refund) -> Refund:
    return refund._replace(needs_person=False, due_at=None)


def _answered(before: Refund, after: Refund, answer: Answer) -> Change:
    reference, problem, needs_person, due_at = answer
    after = after._replace(reference=reference, problem=problem, needs_person=needs_person, due_at=due_at)
    return Change(before, after, event="stuck" if needs_person and not before.needs_person else None, note=problem)
