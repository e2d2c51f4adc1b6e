"""What every crew does in its channel: type, press, fill in and wait, and try again as people do."""

import asyncio
import time
from dataclasses import replace
from functools import partial

from adapters.sandbox.errors import Impossible
from tests.faults import reading

FORM_TRIES = 40


class GaveUpError(Exception):
    pass


class Hands:
    idle_s = 15  # for which they wait on a bot that owes nothing, since its housekeeping may yet redraw

    def __init__(self, crew, slack, people):
        """`crew` has a `channel`, and notes in `gave_up` what they waited for in vain."""
        self.crew, self._slack, self._people = crew, slack, people

    async def work(self):
        try:
            await self._work()
        except (GaveUpError, Impossible) as error:  # a button or a field that was not there
            self.crew.gave_up = str(error)

    async def _work(self):
        raise NotImplementedError

    async def _type(self, command, user):
        receipt = await self._slack.slash(command, user=user, channel=self.crew.channel)
        await self._repeat(receipt.payload)

    async def _repeat(self, start):
        """Sends the very same start until it is taken, since a new one that came late would rightly make another."""
        while not (receipt := await self._slack.deliver(start)).acked or receipt.response:
            await asyncio.sleep(0.5)

    async def _press(self, card, label, *users):
        """They press it at once. Says whether a click had no ack."""
        clicks = [self._slack.click_payload(card, label, user=user) for user in users]
        unacked = await asyncio.gather(*map(self._people.insist, clicks))
        self._people.counts["clicks by crews"] += len(clicks)
        return any(unacked)

    async def _open(self, card, label, user):
        return await self._opened(label, user, partial(self._slack.click, card, label, user=user))

    async def _opened(self, what, user, ask, find=None):
        """Opening a form or a page is not stored work, so if none comes, they ask again."""
        for _ in range(FORM_TRIES):
            if found := await self._people.forms.ask(user, ask, find):
                return found
        raise GaveUpError(f"the form of {what}")

    async def _submit(self, form, values, final=()):
        """A form stays open until it is taken, or refused with one of the `final` words, which this then gives."""
        while True:
            self._slack.workspace.modals[form.user][:] = [form]  # over any "One moment…" of an earlier click
            receipt = await self._slack.submit(values, user=form.user)
            refusal = next((each for each in final if each in str(form.errors)), None)
            if receipt.acked and (refusal or not form.errors):
                self._people.counts["forms submitted"] += 1
                return refusal
            self._people.counts["sent again by hand"] += 1
            await asyncio.sleep(1)

    def _posts(self):
        return reading.in_channel(self._slack, self.crew.channel)

    async def _card(self, what, is_ready):
        """A run's card as it is on their screen, which no later redraw changes."""
        live = await self._wait(what, lambda: next(filter(is_ready, filter(reading.is_run, self._posts())), None))
        return replace(live)

    async def _wait(self, what, find):
        since, idle = time.monotonic(), None
        while not (found := find()):
            if (idle_at := self._people.idle_at) > since and idle_at > (idle := idle or idle_at) + self.idle_s:
                raise GaveUpError(what)
            await asyncio.sleep(0.2)
        return found
