"""Errors that a user can act on. Each message names the cause and the next step."""


class Agent3DError(Exception):
    """The work ran but failed."""

    exit_code = 1


class InputError(Agent3DError):
    """A file, setting or argument cannot be used."""

    exit_code = 2


class VlmError(Agent3DError):
    """The vision-language model could not be reached or refused the request."""


class ReplyError(VlmError):
    """The model answered, but not usably, even after being told what was wrong."""


class BudgetError(VlmError):
    """The next request would pass the token budget."""


def explain(error: Exception) -> str:
    return str(error) if isinstance(error, Agent3DError) else f"unexpected {error!r}"
