"""Who may use the service, and who may change its catalog."""

import hmac
import ipaddress
import os
import re
from dataclasses import dataclass, field
from typing import Self

from starlette.datastructures import Headers

from toolscout.errors import InputError
from toolscout.service.replies import Refusal

TOKEN_VARIABLE = "TOOLSCOUT_TOKEN"
ADMIN_TOKEN_VARIABLE = "TOOLSCOUT_ADMIN_TOKEN"
_SHORTEST_TOKEN = 16
_TOKEN = re.compile(rf"[!-~]{{{_SHORTEST_TOKEN},}}")
_PORT = re.compile(r":\d+$")


@dataclass(frozen=True)
class Access:
    token: str | None = field(repr=False)
    admin_token: str | None = field(repr=False)

    @classmethod
    def from_environment(cls, host: str) -> Self:
        token, admin_token = _read(TOKEN_VARIABLE), _read(ADMIN_TOKEN_VARIABLE)
        if not token and not is_loopback(host):
            raise InputError(
                "serving more than this machine needs a token; "
                f"set {TOKEN_VARIABLE} to a secret of {_SHORTEST_TOKEN} characters or more"
            )
        if token and token == admin_token:
            raise InputError(
                f"{ADMIN_TOKEN_VARIABLE} is the same as {TOKEN_VARIABLE}, so every client could "
                "change the catalog; give it a secret of its own"
            )
        return cls(token, admin_token)

    def check_site(self, headers: Headers) -> None:
        """Without a token, nothing else stops a web page that is open on this machine.

        It can send requests here, which show its Origin, or point a name of its own at the
        loopback address, which shows in Host.
        """
        if self.token:
            return
        host = headers.get("host", "").lower()
        if not is_loopback(_PORT.sub("", host)):
            raise Refusal(421, f"this Host is not served; use localhost, or set {TOKEN_VARIABLE}")
        if headers.get("origin", f"http://{host}").lower() != f"http://{host}":
            raise Refusal(403, "another site's page may not use this service")

    def check_token(self, headers: Headers, *, admin: bool) -> None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        given = given.strip() if scheme.lower() == "bearer" else ""
        if _matches(given, self.admin_token):
            return
        if not _matches(given, self.token):
            if self.token or (admin and self.admin_token):
                variable = ADMIN_TOKEN_VARIABLE if admin else TOKEN_VARIABLE
                raise Refusal(
                    401,
                    f"the token is {'wrong' if given else 'missing'}; "
                    f"send the server's {variable} as 'Authorization: Bearer TOKEN'",
                    {"WWW-Authenticate": "Bearer"},
                )
        elif admin:
            fix = "send the server's" if self.admin_token else "start the server with"
            raise Refusal(403, f"this token may not make changes; {fix} {ADMIN_TOKEN_VARIABLE}")


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def _read(variable: str) -> str | None:
    """An empty value is a secret that failed to load, not a wish for an open service."""
    if (value := os.environ.get(variable)) is None:
        return None
    if not _TOKEN.fullmatch(value.strip()):
        raise InputError(
            f"{variable} must be {_SHORTEST_TOKEN} or more ASCII characters without spaces; "
            "'openssl rand -hex 24' makes one"
        )
    return value.strip()


def _matches(given: str, token: str | None) -> bool:
    return token is not None and hmac.compare_digest(given.encode(), token.encode())
