"""HTTP calls that are safe to repeat, and are repeated while the service is busy or briefly away."""

import logging
import secrets
import ssl
from collections.abc import Callable, Iterator
from copy import copy
from pathlib import Path
from typing import Any, Self, TypeVar

import httpx
import tenacity
import truststore
from pydantic import BaseModel, ValidationError

from coexpo import __version__
from coexpo.errors import InputError
from coexpo.schemas.service import Page, Pending, Problem, Work
from coexpo_client.errors import ClientError, ServiceError, Unreachable, input_error

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)
Queued = TypeVar("Queued", bound=Work)

LOOPBACK = ("localhost", "127.0.0.1", "::1")
TRANSIENT = (429, 502, 503, 504)
RESULT_WAIT_SECONDS = 25  # proxies commonly close a request that is silent for 30 or 60 s
TIMEOUT = httpx.Timeout(900, connect=10)  # the service reads an upload before it answers

log = logging.getLogger("coexpo_client")


class Connection:
    def __init__(self, url: str, key: str, patience: float) -> None:
        address = _address(url)
        if not (key.isascii() and key.isprintable()):
            raise ClientError("The API key has characters that no key has. Copy it again.")
        self.url, self.patience, self._has_answered = normalised(url), patience, False
        self._timeout = TIMEOUT
        self._http = httpx.Client(
            base_url=address.copy_with(path=address.path.rstrip("/") + "/v1"),
            headers={"Authorization": f"Bearer {key}", "User-Agent": f"coexpo/{__version__}"},
            trust_env=address.host not in LOOPBACK,  # a proxy cannot reach this machine's own service
            verify=address.scheme == "https" and truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT),  # the system's own
        )

    def close(self) -> None:
        self._http.close()

    def without_retries(self) -> Self:
        """The same connection with no retries, for cleaning up after an interrupt."""
        other = copy(self)
        other.patience, other._timeout = 0, httpx.Timeout(10)
        return other

    def send(self, method: str, path: str, **request: Any) -> bytes:
        return self._retrying(lambda: self._send(httpx.Response.read, method, path, **request))

    def call(self, answer: type[Model], method: str, path: str, **request: Any) -> Model:
        return self._parsed(answer, self.send(method, path, **request))

    def create(self, answer: type[Model], path: str, key: str | None = None, **request: Any) -> Model:
        """Every attempt has the same idempotency key, so one whose answer was lost creates nothing twice."""
        return self.call(answer, "POST", path, headers={"Idempotency-Key": key or secrets.token_hex(16)}, **request)

    def queue(self, answer: type[Queued], path: str, collection: str, key: str | None, **request: Any) -> Queued:
        """Create a job or a batch. An interrupt would lose its id, so the request is repeated to find and remove it.

        With the caller's own key it is kept, since that key finds it again.
        """
        used = key or secrets.token_hex(16)
        try:
            return self.create(answer, path, used, **request)
        except (KeyboardInterrupt, SystemExit):
            try:
                if not key:
                    cleanup = self.without_retries()
                    cleanup.delete(f"{collection}/{cleanup.create(answer, path, used, **request).id}")
            except InputError:
                pass  # so nothing was queued
            except ClientError:
                log.warning("The interrupted request may have queued work. See your list of jobs.")
            raise

    def delete(self, path: str, **request: Any) -> None:
        for attempt in self._retrying:
            with attempt:
                try:
                    self._send(httpx.Response.read, "DELETE", path, **request)
                except ServiceError as error:
                    if error.status != 404 or attempt.retry_state.attempt_number == 1:  # else an earlier one did it
                        raise

    def items(self, item: type[Model], path: str, **filters: str | None) -> Iterator[Model]:
        """A whole list, fetched a page at a time."""
        params = {name: value for name, value in filters.items() if value} | {"limit": "200"}
        while True:
            page = self.call(Page[item], "GET", path, params=params)  # type: ignore[valid-type]
            yield from page.items
            if not page.next_cursor:
                return
            params["cursor"] = page.next_cursor

    def result(self, answer: type[Model], path: str, **request: Any) -> Model:
        return self._parsed(answer, self.poll(httpx.Response.read, path, **request))

    def poll(
        self, read: Callable[[httpx.Response], T], path: str, params: dict[str, Any] | None = None, json: Any = None
    ) -> T:
        """Request a result until a worker has computed it, and `read` the response."""

        def read_if_ready(response: httpx.Response) -> T | Pending:
            return Pending() if response.status_code == 202 else read(response)

        method, params = "GET" if json is None else "POST", (params or {}) | {"wait": RESULT_WAIT_SECONDS}
        while True:
            answer = self._retrying(lambda: self._send(read_if_ready, method, path, params=params, json=json))
            if not isinstance(answer, Pending):
                return answer

    def download(self, target: Path, path: str, **request: Any) -> None:
        """The file appears whole or not at all."""
        partial = target.with_name(f".coexpo-{secrets.token_hex(8)}.part")

        def keep(response: httpx.Response) -> None:
            with partial.open("wb") as file:
                file.writelines(response.iter_bytes())
            partial.replace(target)

        try:
            self.poll(keep, path, **request)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(target)) from None
        finally:
            partial.unlink(missing_ok=True)

    @property
    def _retrying(self) -> tenacity.Retrying:
        backoff = tenacity.wait_random_exponential(0.5, max=10, min=0.1)
        return tenacity.Retrying(
            retry=tenacity.retry_if_exception(self._is_transient),
            wait=lambda state: getattr(_error(state), "retry_after", None) or backoff(state),
            stop=lambda state: state.idle_for + state.upcoming_sleep > self.patience,
            before_sleep=lambda state: log.warning("%s Trying again in %.1f s.", _error(state), state.upcoming_sleep),
            reraise=True,
        )

    def _is_transient(self, error: BaseException) -> bool:
        """An address that has never answered is more likely wrong than restarting, so it fails at once."""
        if isinstance(error, Unreachable):
            never_connected = isinstance(error.__cause__, httpx.ConnectError | httpx.ConnectTimeout)
            return error.__cause__ is not None and (self._has_answered or not never_connected)
        return isinstance(error, ServiceError) and error.status in TRANSIENT

    def _send(self, read: Callable[[httpx.Response], T], method: str, path: str, **request: Any) -> T:
        try:
            with self._http.stream(method, path, timeout=self._timeout, **request) as response:
                self._has_answered = True
                if not response.is_success:
                    raise self._error_from(response)
                return read(response)
        except httpx.RequestError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise Unreachable(f"Cannot reach the service at {self.url}: {cause}.") from error

    def _error_from(self, response: httpx.Response) -> Exception:
        status = response.status_code
        try:
            problem = Problem.model_validate_json(response.read())
        except ValidationError:
            if response.has_redirect_location:
                return Unreachable(f"{self.url} redirects to {response.headers['Location']}. Use the final address.")
            if status < 500 and status not in (*TRANSIENT, 413):
                return self._not_coexpo()
            detail = f"A proxy in front of the service answered {status} {response.reason_phrase}."
            problem = Problem(title=response.reason_phrase, status=status, code="proxy_error", detail=detail)
        if status == 422:
            return input_error(problem)
        delay = response.headers.get("Retry-After", "")
        return ServiceError(problem, float(delay) if delay.isdecimal() else None)

    def _parsed(self, answer: type[Model], content: bytes) -> Model:
        try:
            return answer.model_validate_json(content)
        except ValidationError:
            raise self._not_coexpo() from None

    def _not_coexpo(self) -> Unreachable:
        return Unreachable(f"What answers at {self.url} is not a service of coexpo {__version__}.")


def normalised(url: str) -> str:
    return str(_address(url)).rstrip("/")


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or not 0 < (address.port or 80) < 2**16:
        raise ClientError("The service's address should look like https://HOST or http://HOST:PORT.")
    return address.copy_with(query=None, fragment=None, userinfo=b"")  # a sign-in link has a key after its #


def _error(state: tenacity.RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None
