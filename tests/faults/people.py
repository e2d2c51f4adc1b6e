"""People who play the script in Slack. What is not acked is sent again, as Slack and people do."""

import asyncio
import time
from collections import Counter

from tests.faults import reading
from tests.faults.script import APPROVERS, MEMBERS

AT_ONCE = 24  # conversations

_CLICKS = {
    "approve": [[("Approve", APPROVERS[0])]],
    "approve twice": [[("Approve", APPROVERS[0]), ("Approve", APPROVERS[1]), ("Approve", APPROVERS[0])]],
    "member, then approver": [[("Approve", MEMBERS[0])], [("Approve", APPROVERS[1])]],
    "member": [[("Approve", MEMBERS[1])], [("Reject", APPROVERS[0])]],
    "reject": [[("Reject", APPROVERS[1])]],
    "both": [[("Reject", APPROVERS[0]), ("Approve", APPROVERS[1])]],
}


class People:
    def __init__(self, slack, before_each):
        self._slack = slack
        self._before_each = before_each
        self._deliveries = {}
        self.counts = Counter()
        self.idle_at = 0.0  # when the bot last said that it owed nothing
        start = slack.delivery.start

        def noted(payload, first_attempt=0):
            task, event = start(payload, first_attempt), payload.get("event", {})
            if "client_msg_id" in event and not first_attempt:
                self._deliveries.setdefault(event["ts"], []).append(task)
            return task

        slack.delivery.start = noted

    async def play(self, threads):
        waiting = iter(threads)

        async def one_after_another():
            for thread in waiting:
                await self._converse(thread)

        async with asyncio.TaskGroup() as group:
            for _ in range(AT_ONCE):
                group.create_task(one_after_another())

    async def _converse(self, thread):
        """A message follows the last one's ack, not its answer, so that turns queue up in a known order."""
        for ask in thread:
            await self._before_each()
            say = self._slack.mention if ask.mentions else self._slack.say
            ask.message = await say(ask.text, user=ask.user, channel=ask.channel, thread=thread[0].message)
            await self._acked(self._deliveries.pop(ask.message.ts))
            self.counts["messages"] += 1
        await self._until(lambda: len(reading.endings(self._slack, thread)) >= len(reading.owed(thread)))
        for ask in thread:
            if ask.changes:
                await self._review(thread, ask)

    async def _acked(self, deliveries):
        """A mention comes twice, and one ack is enough."""
        for delivery in asyncio.as_completed(deliveries):
            if (receipt := await delivery).acked:
                return
        await self._insist(receipt.payload, retry=4)

    async def _review(self, thread, ask):
        for card in reading.cards(self._slack, ask)[:1]:
            if card.buttons:
                rounds = [[self._press(ask, card, *click) for click in each] for each in _CLICKS[ask.verdict]]
                for together in rounds:
                    await asyncio.gather(*(press() for press in together))
                await self._until(lambda card=card: not card.buttons)
        for post in reading.endings(self._slack, thread):
            if ask.undo and reading.answered(post) == ask.token and "Undo" in post.buttons:
                await asyncio.gather(*(self._press(ask, post, "Undo", user)() for user in APPROVERS))

    def _press(self, ask, post, label, user):
        payload = self._slack.click_payload(post, label, user=user)  # now, while the button is still there

        async def press():
            await self._insist(payload)
            ask.clicks.append((label, user))
            self.counts["clicks"] += 1

        return press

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
