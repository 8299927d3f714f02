"""Turns each kind of application into one function that posts a request to it."""

import inspect
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from stripelint.testing.signing import Post

Target: TypeAlias = Callable[[Post], Any]
"""Returns a status or a response, or something that does when awaited."""

_ORIGIN = "https://testserver"


class Answer(NamedTuple):
    status: int | None
    """None when an action returned no response."""
    detail: str = ""
    """The exception, or the start of the body of a refusal."""
    page: tuple[object, ...] = ()
    """What a person would see of an action's response."""
    again: bool = False
    """Whether it is asked for again, whatever the status."""

    @property
    def accepted(self) -> bool:
        return not self.again and (self.status is None or 200 <= self.status < 300)

    @property
    def is_refusal(self) -> bool:
        return self.status is not None and 400 <= self.status < 500

    def not_taken(self, reason: str) -> "Answer":
        return self._replace(again=True, detail=reason) if self.accepted else self

    def __str__(self) -> str:
        return f"{self.status or 'returned'}" + (f" ({self.detail})" if self.detail else "")


def crash(error: BaseException, status: int = 500) -> Answer:
    return Answer(status, _brief(f"{type(error).__name__}: {error}"))


def answer_of(response: Any) -> Answer | None:
    """None for something that is not a response."""
    if isinstance(response, Answer):
        return response
    status = getattr(response, "status_code", None)
    if not isinstance(status, int):
        return None
    if failure := getattr(response, "exc_info", None):
        return crash(failure[1], status)
    if 200 <= status < 300:
        return Answer(status)
    text = str(getattr(response, "text", ""))
    return Answer(status, "" if text.lstrip().startswith("<") else _brief(text))


def _brief(text: str) -> str:
    line = text.strip().partition("\n")[0]
    return line if len(line) <= 100 else f"{line[:96]} ..."


def is_asgi(app: Any) -> bool:
    return callable(app) and any(map(inspect.iscoroutinefunction, (app, type(app).__call__)))


def target_for(app: Any, path: str | None, state: dict[str, Any]) -> Target:
    """`state` is where an ASGI application's lifespan keeps things for its requests."""
    django = sys.modules.get("django.test.client")
    is_client = django is not None and isinstance(app, django.Client)
    if not (is_client or callable(app)):
        raise TypeError(
            "`app` must be an ASGI or WSGI application, a Django test client or a function, not "
            f"{type(app).__name__}. For another client, pass a function of (body, headers)."
        )
    if path is None:
        if is_client or _takes(app, 3) or hasattr(app, "wsgi_app") or hasattr(app, "get_response"):
            raise TypeError('Give the path of the webhook too, as in `Harness(app, "/webhook")`.')
        return lambda post: app(post.body, post.headers)
    if not isinstance(path, str) or not path.startswith(("/", "http://", "https://")):
        raise ValueError(f'The path must start with "/", and {path!r} does not.')
    if is_client:
        return _django(app, path)
    url = _ORIGIN + path if path.startswith("/") else path
    return _asgi(app, url, state) if is_asgi(app) else _wsgi(app, url)


def _takes(function: Any, count: int) -> bool:
    """Whether it needs `count` arguments or more."""
    try:
        inspect.signature(function).bind(*[None] * (count - 1))
    except TypeError as error:
        return "missing" in str(error)
    except ValueError:
        pass
    return False


def _django(given: Any, path: str) -> Target:
    def send(post: Post) -> Any:
        # Stripe has no session and no CSRF token, and a client cannot be shared between threads.
        client = type(given)(
            enforce_csrf_checks=True, raise_request_exception=False, **given.defaults
        )
        headers = dict(post.headers)
        content_type = headers.pop("Content-Type")
        return client.generic("POST", path, post.body, content_type, secure=True, headers=headers)

    return send


def _wsgi(app: Any, url: str) -> Target:
    def send(post: Post) -> Any:
        import httpx

        request = httpx.Request("POST", url, content=post.body, headers=post.headers)
        response = httpx.WSGITransport(app).handle_request(request)
        response.read()
        return response

    return send


def _asgi(app: Any, url: str, state: dict[str, Any]) -> Target:
    async def send(post: Post) -> Any:
        import httpx

        errors = []

        async def recording(scope: Any, *channels: Any) -> None:
            try:
                await app(scope | {"state": dict(state)}, *channels)
            except Exception as error:
                errors.append(error)
                raise

        # A background task can fail after the response has gone, and Stripe sees only that.
        transport = httpx.ASGITransport(recording, raise_app_exceptions=False)
        request = httpx.Request("POST", url, content=post.body, headers=post.headers)
        response = await transport.handle_async_request(request)
        await response.aread()
        return crash(errors[0], response.status_code) if errors else response

    return send
