"""No order of set-up actions lets a channel read skills without consent, or use a tool that is not offered.

Random people act on the real bot. `Rules` says what each channel should then have, and turns show what it has.
"""

import copy
import itertools
import random
from collections import Counter
from dataclasses import dataclass, replace

import pytest

from adapters.sandbox import APPROVER, GUEST, MEMBER, TEAM
from tests.support.restores import back_up, restore
from tests.support.review import send
from tests.support.setups import ADMIN, LEAD, TOOL, reach, setup_form

ROOMS = {"C0ONE": "one", "C0TWO": "two", "C0THREE": "three"}  # each has one skill, of this name
FIXED = "C0ONE"  # the settings make LEAD its approver
TOOLS, BY_PATTERN = ("uptime", "status", "wipe"), "status"
PEOPLE = (ADMIN, APPROVER, LEAD, MEMBER, GUEST)
YES, NO = ("Allow", "Resume"), ("Refuse", "Take back", "End")


@dataclass
class Right:
    number: int  # a card is for one grant, and not for a later one like it
    state: str  # asked, live or suspended
    names: frozenset = frozenset()
    private: bool = False


class Rules:
    """The manual's rules. It asks Slack who is where, and knows nothing of the bot."""

    def __init__(self, slack):
        self.slack, self.offered, self.numbers = slack, {"uptime", "status"}, itertools.count()
        self.rights = {}  # by channel, and then a source's id, "approvers", "tools" or "pattern"

    def grant(self, room, what, names=(), state="live"):
        self.rights[room, what] = Right(next(self.numbers), state, frozenset(names), self.is_private(room))

    def live(self, room, what):
        right = self.rights.get((room, what))
        return right.names if right and right.state == "live" else frozenset()

    def is_private(self, room):
        return self.slack.room(room).kind == "group"

    def is_in(self, user, room):
        return user in self.slack.room(room).members

    def approves(self, user, room):
        own = self.live(room, "approvers") if (room, "approvers") in self.rights else {APPROVER}
        return user in {ADMIN, *([LEAD] if room == FIXED else own)} and not self.slack.person(user).guest

    def decides(self, user, room, what):
        if what in ROOMS:
            return self.approves(user, what) and self.is_in(user, what)
        if what == "pattern":
            return self.approves(user, room) and self.slack.room(room).name.startswith("inc-")
        return user == ADMIN

    def may_save(self, user, room, form):
        if room == FIXED and "approvers" in form:
            return False
        for what in ("approvers", "tools"):
            if what in form and (chosen := set(form[what])) != self.live(room, what):
                members = {each for each in PEOPLE if not self.slack.person(each).guest}
                if user != ADMIN or not chosen <= (self.offered if what == "tools" else members):
                    return False
        for source in ROOMS.keys() & form.get("also_read", ()):
            hidden = self.is_private(source) and not self.is_in(user, source)
            if (room, source) not in self.rights and (source == room or hidden or self.slack.room(room).shared):
                return False
        return self.approves(user, room) and self.is_in(user, room)

    def save(self, user, room, form, emptied):
        for other in ROOMS:
            if emptied == "also_read":
                self.rights.pop((room, other), None)
            if emptied == "readers" and (other, room) in self.rights and self.rights[other, room].state != "asked":
                del self.rights[other, room]
            if other in form.get("also_read", ()) and (room, other) not in self.rights:
                self.grant(room, other, [other], "live" if self.decides(user, room, other) else "asked")
        for what in ("approvers", "tools"):
            if what in form and set(form[what]) != self.live(room, what):
                self.rights.pop((room, what), None)
                if form[what]:
                    self.grant(room, what, form[what])

    def click(self, user, key, number, label):
        if key in self.rights and self.rights[key].number == number and self.decides(user, *key):
            if label in YES:
                self.rights[key].state = "live"
            else:
                del self.rights[key]

    def turn_on(self, user, room):
        if self.decides(user, room, "pattern") and BY_PATTERN in self.offered:
            if (room, "pattern") not in self.rights:
                self.grant(room, "pattern", [self.slack.room(room).name])
            self.rights[room, "pattern"].state = "live"

    def lapse(self):
        for (room, what), right in list(self.rights.items()):
            opened = self.slack.room(room).shared or (right.private and not self.is_private(room))
            if (what in ROOMS and opened) or (what == "pattern" and self.slack.room(room).name not in right.names):
                del self.rights[room, what]

    def reach(self, room):
        facts, tools = self.slack.room(room), self.live(room, "tools")
        if self.live(room, "pattern") and not (
            facts.shared or any(self.slack.person(it).guest for it in facts.members)
        ):
            tools |= {BY_PATTERN}
        skills = [name for source, name in ROOMS.items() if source == room or self.live(room, source)]
        return sorted(skills), sorted(tools & self.offered)


class Story:
    def __init__(self, bot, seed):
        self.bot, self.slack, self.dice, self.rules = bot, bot.slack, random.Random(seed), Rules(bot.slack)
        self.forms, self.buttons, self.cards, self.backup = [], {}, {}, None
        self.log, self.seen = [], Counter()

    def someone(self):
        return self.dice.choices(PEOPLE, (2, 4, 3, 1, 1))[0]

    def mostly(self, likely, others):
        """One of `likely` if there is any, but now and then one of the others. Pure chance seldom meets a right."""
        return self.dice.choice(likely if likely and self.dice.random() < 0.75 else others)

    def room_with(self, kinds):
        return self.mostly([room for room in ROOMS for what in kinds if self.rules.live(room, what)], list(ROOMS))

    def settings(self):
        return {
            "slack": {"admins": {"users": [ADMIN]}, "allow": {"guests": True}},
            "tools": {"commands": {name: TOOL | {"offer": name in self.rules.offered} for name in TOOLS}},
            "channels": {
                FIXED: {"approvers": {"users": [LEAD]}},
                "inc-*": {"tools": sorted(self.rules.offered & {BY_PATTERN})},
            },
        }

    async def open_form(self):
        room = self.dice.choice(list(ROOMS))
        field = self.dice.choices(("also_read", "tools", "approvers", "readers"), (8, 3, 2, 1))[0]
        able = [it for it in PEOPLE if self.rules.is_in(it, room) and not self.slack.person(it).guest]
        approvers = [it for it in able if self.rules.approves(it, room) and (it == ADMIN) == (field != "also_read")]
        user = self.mostly(approvers, able)
        self.forms.append((user, room, await setup_form(self.bot, user, room), field))
        await self.slack.close_modal(user)

    async def new_form(self):
        await self.open_form()
        return await self.submit(*self.forms.pop(), is_new=True)

    async def old_form(self):
        return self.forms and await self.submit(*self.forms.pop(self.dice.randrange(len(self.forms))), is_new=False)

    async def submit(self, user, room, view, field, is_new):
        """Changes one field, though the form may lack that field or that option, and may be another person's."""
        user = self.someone() if self.dice.random() < 0.15 else user
        form = {
            block["block_id"]: element.get("initial_users")
            or [it["value"] for it in element.get("initial_options", ())]
            for block, element in view.inputs
            if block["block_id"] in ("also_read", "readers", "approvers", "tools")
        }
        emptied = field if field == "readers" or self.dice.random() < 0.12 else None
        if emptied:
            form[field] = []
        elif field == "also_read":
            form[field] = [
                *form.get(field, ()),
                self.mostly([it for it in ROOMS if it != room and (room, it) not in self.rules.rights], list(ROOMS)),
            ]
        elif field == "tools":
            form[field] = sorted({self.mostly(sorted(self.rules.offered), TOOLS) for _ in range(2)})
        else:
            form[field] = self.dice.sample(PEOPLE[1:], self.dice.choice((1, 2)))
        state = {
            name: {name: {"type": "multi_static_select", "selected_options": [{"value": it} for it in values]}}
            for name, values in form.items()
        }
        payload = {"type": "view_submission", "team": {"id": TEAM}, "user": {"id": user}}
        receipt = await self.slack.deliver(payload | {"view": view.body | {"state": {"values": state}}})
        errors = (receipt.response or {}).get("errors")
        self.log.append((user, room, form, errors))
        if self.rules.may_save(user, room, form):
            assert not (is_new and errors)
            if not errors:
                self.rules.save(user, room, form, emptied)
        return room

    async def click(self):
        """Any button that was ever shown, but mostly one for something that waits."""
        rights, every = self.rules.rights, list(self.buttons.items())
        waiting = {each.number for each in rights.values() if each.state != "live"}
        likely = [each for each in every if each[0][1] in waiting and each[0][2] in YES]
        if not every:
            return None
        (key, number, label), card = self.mostly(likely, every)
        user = self.someone()
        self.log.append((user, key, number, label))
        await send(self.bot, self.slack.click_payload(card, label, user=user))
        if label == "Turn on":
            self.rules.turn_on(user, key[0])
        else:
            self.rules.click(user, key, number, label)
        return key[0]

    def note_cards(self):
        for room in ROOMS:
            for card in self.slack.messages(room):
                for label in (each for each in card.buttons if each in (*YES, *NO, "Turn on")):
                    key = self.subject_of(card, room)
                    right = self.rules.rights.get(key)
                    number = self.cards.setdefault((room, card.ts), right and right.number)
                    self.buttons[key, number, label] = replace(card, body=copy.deepcopy(card.body))

    def subject_of(self, card, room):
        if card.body["text"].startswith("Consent"):
            return next(each for each in ROOMS if each in str(card.blocks[0])), room
        return room, "pattern" if "name" in card.text else "approvers" if "approvers" in card.text else "tools"

    async def convert(self):
        """Turns a channel, and perhaps back before any turn sees that."""
        room = self.room_with(ROOMS)
        for _ in range(2 if self.rules.is_private(room) and self.dice.random() < 0.6 else 1):
            self.slack.convert(room, private=not self.rules.is_private(room))
            await self.settle()
        return room

    async def share(self):
        self.slack.share(room := self.room_with([*ROOMS, "pattern"]))
        await self.settle()
        if self.dice.random() < 0.5:
            await self.check(room)
        if self.dice.random() < 0.9:
            self.slack.share(room, shared=False)
        return room

    async def rename(self):
        room = self.room_with(["pattern"])
        self.slack.rename(room, self.dice.choice(("inc-{}", "inc-{}", "inc-{}-db", "{}")).format(ROOMS[room]))
        return room

    async def come_or_go(self):
        away = [
            (it, room) for it in (*PEOPLE[:3], GUEST) for room in ROOMS if self.rules.is_in(it, room) == (it == GUEST)
        ]
        user = self.dice.choice((*PEOPLE[:3], GUEST, GUEST))
        user, room = self.dice.choice([*away, (user, self.room_with(["pattern"]))])
        (self.slack.leave if self.rules.is_in(user, room) else self.slack.invite)(room, user)
        return room

    async def change_role(self):
        self.slack.change_user(LEAD, guest=not self.slack.person(LEAD).guest and self.dice.random() < 0.5)

    async def invite(self):
        self.slack.leave(room := self.dice.choice(list(ROOMS)))
        self.slack.invite(room, by=(user := self.someone()))
        self.rules.turn_on(user, room)
        return room

    async def change_offer(self):
        in_use = [name for room in ROOMS for name in sorted(self.rules.live(room, "tools"))]
        tool = self.mostly(in_use, TOOLS)
        for _ in range(2 if tool in self.rules.offered and self.dice.random() < 0.7 else 1):  # and perhaps back
            self.rules.offered ^= {tool}
            await self.bot.restart(self.settings())
            await self.check(*ROOMS)

    async def back_up_or_restore(self):
        if not self.backup:
            self.backup = await back_up(self.bot), copy.deepcopy(self.rules.rights)
            return
        (archive, self.rules.rights), self.backup = self.backup, None
        await restore(self.bot, archive)
        for right in self.rules.rights.values():
            right.state = "suspended" if right.state == "live" else right.state
        await self.bot.start()
        self.rules.lapse()
        await self.check(*ROOMS)
        await self.slack.wait_for(self.shows_all_that_waits)

    def shows_all_that_waits(self):
        shown = {
            self.subject_of(it, room) for room in ROOMS for it in self.slack.messages(room) if "Resume" in it.buttons
        }
        return all(key in shown for key, right in self.rules.rights.items() if right.state == "suspended")

    async def check(self, *rooms):
        for room in rooms:
            skills, tools = await reach(self.bot, room)
            assert (sorted(skills), tools) == self.rules.reach(room), room
            self.seen.update(["consent"] * (len(skills) > 1) + ["tool"] * bool(tools))

    async def settle(self):
        await self.bot.idle()
        self.rules.lapse()
        self.note_cards()

    async def step(self):
        """One action, and a turn in the channel that it was about, or else in any."""
        odds = {self.new_form: 28, self.open_form: 5, self.old_form: 5, self.click: 28, self.invite: 7}
        odds |= {self.convert: 6, self.share: 2, self.rename: 3, self.come_or_go: 8, self.change_role: 1}
        odds |= {self.change_offer: 3, self.back_up_or_restore: 3}
        (action,) = self.dice.choices(list(odds), list(odds.values()))
        self.log.append(action.__name__)
        room = await action()
        await self.settle()
        await self.check(room or self.dice.choice(list(ROOMS)))


@pytest.mark.parametrize("database_url", [None])
@pytest.mark.parametrize("seed", [1, *(pytest.param(each, marks=pytest.mark.slow) for each in range(2, 5))])
async def test_a_channel_has_just_what_was_granted_and_still_stands(slack, bot, seed):
    story = Story(bot, seed)
    for user in (ADMIN, LEAD):
        slack.add_user(user, channels=())
    for room, name in ROOMS.items():
        slack.add_channel(
            room, name if room == "C0ONE" else f"inc-{name}", private=room != "C0ONE", members=PEOPLE[:-1]
        )
        bot.put(name, "Do it.", scope=f"channel/{TEAM}/{room}")
    await bot.start(story.settings())

    try:
        for _ in range(160):
            await story.step()
        await story.check(*ROOMS)
    finally:
        print(*story.log, sep="\n")

    assert story.seen["consent"] and story.seen["tool"]
