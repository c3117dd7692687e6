"""The first line of a command that runs cases: the model, the policy, and whether the money is real."""

from graph.commands.terminal import Terminal
from graph.domain.errors import Invalid
from graph.domain.money import Money
from graph.domain.text import Text, verbatim


def header(out: Terminal, *, rules_only: bool = False) -> None:
    policy, name = out.desk.policy.in_force(), None if rules_only else out.desk.settings.model
    model = verbatim(name) if name else Text("built-in rules (no language model)")
    limits = " / ".join(str(Money(section.automatic_below_minor, code)) for code, section in policy.limits.items())
    rule = Text("automatic below {limits}", limits=limits)
    if not (policy.automatic and limits):
        rule = Text("every refund waits for a person")
    money = Text(" · sandbox: pretend money") if out.desk.is_sandbox else verbatim("")
    out.say(Text("Model: {model} · {rule}{money}", model=model, rule=rule, money=money), dim=True)


def header_or_warning(out: Terminal) -> None:
    """For a process that stays up: much of its work needs no policy, and the rest reads the file again each time."""
    try:
        header(out)
    except Invalid as error:
        out.warn(error.text)
