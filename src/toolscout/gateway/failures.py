"""Why a server cannot be used. These messages reach the model, so they hold no secret."""

from toolscout.errors import ToolscoutError

SEE_CHECK = "'toolscout gateway --check' shows more"


class Unavailable(ToolscoutError):
    """The server is down, and the request did not reach it."""

    def __init__(self, reason: str, remedy: str = SEE_CHECK, *, detail: str = "") -> None:
        super().__init__(f"{reason}; {remedy}" if remedy else reason)
        self.detail = detail
        """The server's own last words. For the user's eyes only."""


class Disconnected(Unavailable):
    """The connection had ended unnoticed, so the request is safe to send on a new one."""


class OutcomeUnknown(ToolscoutError):
    """The request went out and no answer came. It may have run, so it is never sent again."""
