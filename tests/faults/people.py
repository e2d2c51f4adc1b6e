"""People who play the script in Slack. What is not acked is sent again, as Slack and people do."""

import asyncio
import time
from collections import Counter, defaultdict
from functools import partial

from tests.faults import alerts, calls, crews, git, incidents, reading, routines, script
from tests.faults.script import APPROVERS, MEMBERS, REASON, SHARED, WAIT

AT_ONCE = 24  # conversations; a long run has more
CONFLICT_S = 90  # for its card to come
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
    def __init__(self, slack, trouble, forms, threads, asks, episodes, tool, team):
        """What they say beyond the script is added to `threads` and `asks`."""
        self._threads, self._asks = threads, asks
        self._episodes, self._tool, self._team = episodes, tool, team
        self._bringing = set()
        self._slack = slack
        self._trouble = trouble
        self.forms = forms
        self._deliveries = {}
        self._screens = defaultdict(asyncio.Lock)  # a person fills in one form at a time
        self.counts = Counter()
        self.idle_at = 0.0  # when the bot last said that it owed nothing
        start = slack.delivery.start

        def noted(payload, first_attempt=0):
            task, event = start(payload, first_attempt), payload.get("event", {})
            if ("client_msg_id" in event or event.get("bot_id") == alerts.BOT) and not first_attempt:
                self._deliveries.setdefault(event["ts"], []).append(task)
            elif event.get("type") == "member_joined_channel":
                self._deliveries[event["channel"]] = [task]
            return task

        slack.delivery.start = noted

    async def play(self, spread, shifts, duties, responders):
        self._brief = {}  # by moment: the crews that bring it about
        for moments, all_ in (crews.MOMENTS, shifts), (routines.MOMENTS, duties), (incidents.MOMENTS, responders):
            self._brief |= dict.fromkeys(moments, iter([each for each in all_ if each.crew.is_brief]))

        async def aside(step):
            """A schedule mostly waits, so it takes no conversation's place."""
            group.create_task(step())

        messages = len(self._asks)
        waiting = _mixed(
            [partial(self._dispute if each[0].dispute else self._converse, each) for each in self._threads],
            [partial(self._fire, each) for each in self._episodes],
            [self._call] * (messages // calls.EVERY),
            [each.work for each in shifts if not each.crew.is_brief],
            [partial(aside, each.work) for each in duties if not each.crew.is_brief],
            [each.work for each in responders if not each.crew.is_brief],
            [self._team.work] * int(messages / git.EVERY / spread),
        )

        async def one_after_another():
            for step in waiting:
                await step()

        async with asyncio.TaskGroup() as group:
            for _ in range(round(AT_ONCE * spread**0.7)):
                group.create_task(one_after_another())

    async def ask_in_passing(self, user=None, *, changes=False):
        """For a fault that needs a message while the script is held back or over. Returns once it is acked."""
        number = len(self._asks) + 1
        ask = script.aside(number, user or MEMBERS[number % len(MEMBERS)], self._team.channel, SHARED, changes=changes)
        self._asks[ask.token] = ask
        self._threads.append([ask])
        await self._say(ask, None)
        self.counts["messages beyond the script"] += 1
        return ask

    async def bring_about(self, moment):
        """Does what leads a replica to a moment that is rare, until that is `enough`."""
        if moment in self._brief:
            return await next(self._brief[moment]).work()
        change = partial(self.ask_in_passing, APPROVERS[0], changes=True)
        steps = {
            "running a tool": self._call,
            "taking a commit": self._team.work,
            "pushing": change,
            "changing": change,
        }
        step = steps.get(moment, self.ask_in_passing)
        self._bringing.add(me := asyncio.current_task())
        async with asyncio.TaskGroup() as group:
            pause = 0.3
            while me in self._bringing:
                group.create_task(step())
                await asyncio.sleep(pause := pause + 0.1)
        return None

    def enough(self, bringing):
        self._bringing.discard(bringing)

    async def _say(self, ask, root):
        say = self._slack.mention if ask.mentions else self._slack.say
        channel = ask.channel or self._slack.dm(ask.user)
        ask.message = await say(ask.text, user=ask.user, channel=channel, thread=root)
        await self._acked(self._deliveries.pop(ask.message.ts))

    async def _converse(self, thread):
        """A message follows the last one's ack, not its answer, so that turns queue up in a known order."""
        for ask in thread:
            await self._trouble.before_each_message(ask)
            await self._say(ask, thread[0].message)
            self.counts["messages"] += 1
        await self._until(lambda: reading.is_done(self._slack, thread), thread[0].message)
        for ask in thread:
            if ask.changes:
                await self._review(thread, ask)

    async def _dispute(self, thread):
        (ask,), team = thread, self._team
        async with team.dispute(ask.skill):
            await self._converse(thread)
        deadline = time.monotonic() + CONFLICT_S
        while not (cards := self.conflicts(ask)):
            if team.has_arrived(ask.skill) or time.monotonic() > deadline:
                return
            await asyncio.sleep(0.5)
        if ask.dispute != WAIT:
            await self._decide(ask, cards[0], [[(ask.dispute, user) for user in APPROVERS]])

    def conflicts(self, ask):
        posts = self._slack.messages(self._team.channel)
        return reading.conflicts(
            [it for it in posts if it.user == self._slack.bot and it.ts > ask.message.ts], ask.skill
        )

    async def _call(self):
        slack, call = self._slack, self._tool.new_call()
        call.message = await self.mention(call.text, call.user, calls.CHANNEL)
        await self._until(lambda: slack.answers(call.message), call.message)
        for card in calls.cards(slack, call)[:1]:
            await self._until(lambda: all(calls.summons(slack, calls.cards(slack, call))), call.message)
            clicks = [slack.click_payload(card, "Approve", user=user) for user in APPROVERS]
            await asyncio.gather(*map(self.insist, clicks))
            call.approved = True

    async def _fire(self, episode):
        for title in episode.titles:
            episode.posts.append(await self.alert(episode.channel, {"title": title}))

    async def alert(self, channel, attachment):
        post = await self._slack.say(bot_id=alerts.BOT, channel=channel, attachments=[attachment])
        await self._acked(self._deliveries.pop(post.ts))
        return post

    async def mention(self, text, user, channel):
        message = await self._slack.mention(text, user=user, channel=channel)
        await self._acked(self._deliveries.pop(message.ts))
        return message

    async def invite(self, channel, by):
        """Invites the bot."""
        self._slack.invite(channel, by=by)
        await self._acked(self._deliveries.pop(channel))

    async def _acked(self, deliveries):
        """A mention comes twice, and one ack is enough."""
        for delivery in asyncio.as_completed(deliveries):
            if (receipt := await delivery).acked:
                return
        await self.insist(receipt.payload, retry=4)

    async def _review(self, thread, ask):
        for card in reading.cards(self._slack, ask)[:1]:
            if reading.waits(card):
                self._trouble.before_clicks(thread)
                await self._decide(ask, card, _CLICKS[ask.verdict])
        for post in reading.endings(self._slack, thread):
            if ask.undo and reading.answered(post) == ask.token and "Undo" in post.buttons:
                await asyncio.gather(*(self._press(ask, post, "Undo", user)() for user in APPROVERS))

    async def _decide(self, ask, card, clicks):
        """An approver who is told that the disk is full presses again."""
        whispers = [self._slack.workspace.ephemerals[user] for user in APPROVERS]
        seen = list(map(len, whispers))

        def found_no_room():
            new = (post for each, start in zip(whispers, seen, strict=True) for post in each[start:])
            return any(post.channel == card.channel and reading.blames_the_disk(post) for post in new)

        rounds = [[self._press(ask, card, *click) for click in each] for each in clicks]
        for together in rounds:
            await asyncio.gather(*(press() for press in together))
        await self._until(lambda: not reading.waits(card) or found_no_room(), card)
        if reading.waits(card) and found_no_room():
            self.counts["clicks refused on a full disk"] += 1
            await self._decide(ask, card, clicks)

    def _press(self, ask, post, label, user):
        payload = self._slack.click_payload(post, label, user=user)  # now, while the button is still there

        async def press():
            await (self._reject(post, user) if label == "Reject" else self.insist(payload))
            ask.clicks.append((label, user))
            self.counts["clicks"] += 1

        return press

    async def _reject(self, card, user):
        """Reject opens a form. Opening one is not stored work, so if none comes, they press again."""
        async with self._screens[user]:
            for _ in range(TRIES):
                if not reading.waits(card):
                    return
                if await self.forms.ask(user, partial(self._slack.click, card, "Reject", user=user), beside=card):
                    await self._submit(card, user)
                    return
                await self._close_all(user)

    async def _submit(self, card, user):
        """A form stays open until it is taken, or someone else has decided."""
        for _ in range(TRIES):
            fields = self.forms.on_screen(user).inputs
            await self._slack.submit({block["block_id"]: REASON for block, _ in fields}, user=user)
            if not self.forms.on_screen(user):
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

    async def insist(self, payload, retry=0):
        """Says whether it had to be sent again."""
        repeated = False
        while not (await self._slack.deliver(payload, retry=retry)).acked:
            repeated = True
            self.counts["sent again by hand"] += 1
            await asyncio.sleep(0.5)
            if "actions" in payload:  # a second press is a new click
                again = payload["actions"][0] | {"action_ts": self._slack.workspace.next_ts()}
                payload = payload | {"actions": [again]}
        return repeated

    async def _until(self, condition, message):
        """Or until the bot owes nothing, so that what it has lost is left for the checker to find."""
        since = time.monotonic()
        while not condition() and self.idle_at < since:
            await self._slack.workspace.changed(0.5, (message.room.first_id, message.thread))


def _mixed(*lists):
    """Each list's items, spread evenly over the whole."""
    placed = [(number / len(items), item) for items in lists for number, item in enumerate(items)]
    return (item for _, item in sorted(placed, key=lambda pair: pair[0]))
