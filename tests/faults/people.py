"""People who play the script in Slack. What is not acked is sent again, as Slack and people do."""

import asyncio
import time
from collections import Counter, defaultdict
from contextlib import suppress

from tests.faults import alerts, reading
from tests.faults.script import APPROVERS, MEMBERS, REASON

AT_ONCE = 24  # conversations
FORM_S = 3.5  # a click can open a form for 3 s
TRIES = 20  # to get a form, before they call the click lost

_CLICKS = {
    "approve": [[("Approve", APPROVERS[0])]],
    "approve twice": [[("Approve", APPROVERS[0]), ("Approve", APPROVERS[1]), ("Approve", APPROVERS[0])]],
    "member, then approver": [[("Approve", MEMBERS[0])], [("Approve", APPROVERS[1])]],
    "member": [[("Approve", MEMBERS[1])], [("Reject", APPROVERS[0])]],
    "reject": [[("Reject", APPROVERS[1])]],
    "both": [[("Reject", APPROVERS[0]), ("Approve", APPROVERS[1])]],
}


class People:
    def __init__(self, slack, trouble, episodes):
        self._episodes = episodes
        self._slack = slack
        self._trouble = trouble
        self._deliveries = {}
        self._screens = defaultdict(asyncio.Lock)  # a person fills in one form at a time
        self.counts = Counter()
        self.idle_at = 0.0  # when the bot last said that it owed nothing
        start = slack.delivery.start

        def noted(payload, first_attempt=0):
            task, event = start(payload, first_attempt), payload.get("event", {})
            if ("client_msg_id" in event or event.get("bot_id") == alerts.BOT) and not first_attempt:
                self._deliveries.setdefault(event["ts"], []).append(task)
            return task

        slack.delivery.start = noted

    async def play(self, threads):
        waiting = enumerate(threads)
        fired = {number * len(threads) // len(self._episodes): each for number, each in enumerate(self._episodes)}

        async def one_after_another():
            for number, thread in waiting:
                if number in fired:
                    await self._fire(fired[number])
                await self._converse(thread)

        async with asyncio.TaskGroup() as group:
            for _ in range(AT_ONCE):
                group.create_task(one_after_another())

    async def _converse(self, thread):
        """A message follows the last one's ack, not its answer, so that turns queue up in a known order."""
        for ask in thread:
            await self._trouble.before_each_message(ask)
            say = self._slack.mention if ask.mentions else self._slack.say
            channel = ask.channel or self._slack.dm(ask.user)
            ask.message = await say(ask.text, user=ask.user, channel=channel, thread=thread[0].message)
            await self._acked(self._deliveries.pop(ask.message.ts))
            self.counts["messages"] += 1
        await self._until(lambda: reading.is_done(self._slack, thread))
        for ask in thread:
            if ask.changes:
                await self._review(thread, ask)

    async def _fire(self, episode):
        for title in episode.titles:
            post = await self._slack.say(bot_id=alerts.BOT, channel=episode.channel, attachments=[{"title": title}])
            episode.posts.append(post)
            await self._acked(self._deliveries.pop(post.ts))

    async def _acked(self, deliveries):
        """A mention comes twice, and one ack is enough."""
        for delivery in asyncio.as_completed(deliveries):
            if (receipt := await delivery).acked:
                return
        await self._insist(receipt.payload, retry=4)

    async def _review(self, thread, ask):
        for card in reading.cards(self._slack, ask)[:1]:
            if reading.waits(card):
                self._trouble.before_clicks(thread)
                rounds = [[self._press(ask, card, *click) for click in each] for each in _CLICKS[ask.verdict]]
                for together in rounds:
                    await asyncio.gather(*(press() for press in together))
                await self._until(lambda card=card: not reading.waits(card))
        for post in reading.endings(self._slack, thread):
            if ask.undo and reading.answered(post) == ask.token and "Undo" in post.buttons:
                await asyncio.gather(*(self._press(ask, post, "Undo", user)() for user in APPROVERS))

    def _press(self, ask, post, label, user):
        payload = self._slack.click_payload(post, label, user=user)  # now, while the button is still there

        async def press():
            await (self._reject(post, user) if label == "Reject" else self._insist(payload))
            ask.clicks.append((label, user))
            self.counts["clicks"] += 1

        return press

    async def _reject(self, card, user):
        """Reject opens a form. Opening one is not stored work, so if none comes, they press again."""
        async with self._screens[user]:
            for _ in range(TRIES):
                if not reading.waits(card):
                    return
                await self._slack.click(card, "Reject", user=user)
                with suppress(TimeoutError):
                    await self._slack.wait_for(lambda: self._form(user), FORM_S)
                if self._form(user):
                    await self._submit(card, user)
                    return
                await self._close_all(user)
                self.counts["forms that did not open"] += 1

    def _form(self, user):
        view = self._slack.modal(user)
        return view if view and "submit" in view.body else None

    async def _submit(self, card, user):
        """A form stays open until it is taken, or someone else has decided."""
        for _ in range(TRIES):
            await self._slack.submit({block["block_id"]: REASON for block, _ in self._form(user).inputs}, user=user)
            if not self._form(user):
                self.counts["forms submitted"] += 1
                break
            if not reading.waits(card):
                break
            self.counts["sent again by hand"] += 1
            await asyncio.sleep(1)
        await self._close_all(user)

    async def _close_all(self, user):
        while self._slack.modal(user):
            await self._slack.close_modal(user)

    async def _insist(self, payload, retry=0):
        while not (await self._slack.deliver(payload, retry=retry)).acked:
            self.counts["sent again by hand"] += 1
            await asyncio.sleep(0.5)
            if "actions" in payload:  # a second press is a new click
                again = payload["actions"][0] | {"action_ts": self._slack.workspace.next_ts()}
                payload = payload | {"actions": [again]}

    async def _until(self, condition):
        """Or until the bot owes nothing, so that what it has lost is left for the checker to find."""
        since = time.monotonic()
        while not condition() and self.idle_at < since:
            await asyncio.sleep(0.1)
