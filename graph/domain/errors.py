"""Expected failures. Each has a stable code and tells the user what to do next."""

from graph.domain.text import Text


class RefundGraphError(Exception):
    def __init__(self, code: str, text: Text | str, /, **params: object) -> None:
        """Takes a `Text`, or what makes one."""
        self.code, self.text = code, text if isinstance(text, Text) else Text(text, **params)
        super().__init__(code)

    def __str__(self) -> str:
        return self.text.say("en")


class Invalid(RefundGraphError):
    """The input is wrong, and would be wrong again."""


class NotFound(RefundGraphError):
    """No such order, thread or refund, as far as the caller may know."""


class Conflict(RefundGraphError):
    """The store has moved on, or is not in a state that allows this."""


class Forbidden(RefundGraphError):
    """Not this person's to do."""


class Unavailable(RefundGraphError):
    """A model, gateway or database did not serve us. Trying later may work."""


class TooMany(RefundGraphError):
    def __init__(self, seconds: int) -> None:
        super().__init__("too_many_requests", Text("Too many requests. Wait a little, and try again."))
        self.seconds = seconds


def missing_extra(name: str) -> Invalid:
    command = f'pip install ".[{name}]"'
    return Invalid(
        "missing_extra",
        "Support for {name} is not installed. In the project's folder, run: {command}",
        name=name,
        command=command,
    )
