"""The model, as a turn sees it: one reply at a time, within a deadline, or an error fit to show."""

import asyncio
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import structlog

from app.model.errors import Flaw, ModelDownError, NoAnswerError
from app.model.providers import choose
from app.model.replies import read_in_part, second_try
from app.model.transcript import NOOP, Entry, Reply, TextMessage, ToolSpec

if TYPE_CHECKING:
    from app.model.client import Client

RETRY_PAUSES_S = (0.25, 0.75, 2.0)

log = structlog.get_logger()


class Model:
    def __init__(self, name: str, *, base_url: str | None, timeout_s: float, secrets: Sequence[str] = ()) -> None:
        self.name = name
        self._secrets = secrets
        self._timeout_s = timeout_s
        self._choice = choose(name, base_url)
        self._client: asyncio.Task[Client] | None = None

    async def warm(self) -> "Client":
        """The client. The first call imports the provider's SDK and builds it, off the event loop."""
        if self._client is None:
            self._client = asyncio.create_task(asyncio.to_thread(self._build))
        # Shielded: a turn that is stopped must not cancel the import that other turns are waiting for.
        return await asyncio.shield(self._client)

    async def reply(
        self,
        instructions: str,
        transcript: Sequence[Entry],
        tools: Sequence[ToolSpec],
        *,
        may_call: bool = True,
        received: Callable[[Reply], None] = lambda _: None,
    ) -> Reply:
        """A reply that a turn can use, or `NoAnswerError`. `received` gets every reply, for each has cost tokens."""
        reply, flaw = await self._ask(instructions, transcript, tools, may_call)
        received(reply)
        if flaw and (more := second_try(reply, flaw, may_call=may_call and bool(tools))):
            log.info("model_asked_again", flaw=flaw.name)
            reply, flaw = await self._ask(instructions, [*transcript, *more], tools, may_call)
            received(reply)
        if flaw:
            log.warning("model_reply_unusable", flaw=flaw.name)
            raise NoAnswerError(flaw)
        return reply

    async def check(self, tools: Sequence[ToolSpec] = (NOOP,)) -> tuple[Reply, Flaw | None]:
        """The reply to one real request for a call of the first tool, and its flaw. Nothing is run."""
        asked = TextMessage("user", f"Call the tool {tools[0].name} now, with no arguments.")
        return await self._ask("This is a test of tool calls.", [asked], tools, may_call=True)

    async def close(self) -> None:
        building, self._client = self._client, None
        if building is not None:
            [client] = await asyncio.gather(building, return_exceptions=True)
            if not isinstance(client, BaseException):
                await client.close()

    async def _ask(
        self, instructions: str, transcript: Sequence[Entry], tools: Sequence[ToolSpec], may_call: bool
    ) -> tuple[Reply, Flaw | None]:
        client = await self.warm()
        loop = asyncio.get_running_loop()
        deadline = loop.time() + self._timeout_s
        pauses = iter(RETRY_PAUSES_S)
        while True:
            try:
                async with asyncio.timeout_at(deadline):
                    reply, flaw = await client.ask(instructions, transcript, tools, may_call=may_call)
                in_part = read_in_part(reply.input_tokens, instructions, transcript, tools if may_call else ())
                return replace(reply, read_in_part=in_part), flaw
            except TimeoutError:
                raise ModelDownError(f"it did not answer within {self._timeout_s:g} s", busy=True) from None
            except ModelDownError as error:
                pause = next(pauses, None)
                if pause is None or not error.passing:
                    raise
                pause = max(pause * random.uniform(0.75, 1.25), error.retry_after_s)
                if loop.time() + pause >= deadline:
                    raise
                log.info("model_retry", reason=error.reason, pause_s=round(pause, 2))
                await asyncio.sleep(pause)

    def _build(self) -> "Client":
        try:
            from app.model.client import Client

            return Client(self._choice, self._secrets)
        except ModelDownError as error:
            log.error("model_client_failed", reason=error.reason)
            raise
        except Exception as error:
            log.error("model_client_failed", error=type(error).__name__)
            address = "`model.base_url`" if self._choice.base_url else "the provider's"
            raise ModelDownError(
                f"its client could not be set up ({type(error).__name__}); check {address} and proxy variables"
            ) from None
