"""Judges a run from outside: Slack's final state, the files, and `skillbook skills history`. It imports no bot code.

It requires one answer to each message, in order; one card for each alert that has a runbook; one receipt for each
change; no change doubled or unauthorised; and files that match their history.
"""

from collections import Counter, defaultdict

from adapters.sandbox import GUEST
from tests.faults import reading
from tests.faults.script import APPROVERS, TAKE

MOST_FAILED = 0.02  # of the turns may end in an error or in lookup mode


class Checker:
    def __init__(self, slack, threads, failed_by_model, *, skills_disk_filled):
        """`failed_by_model` holds the tokens for which the model failed, the only excuse for not answering.

        A change may be refused only if the skills were on the disk that was filled.
        """
        self._skills_disk_filled = skills_disk_filled
        self._excused = failed_by_model
        self._slack = slack
        self._asks = {ask.token: ask for thread in threads for ask in thread}
        self.broken = defaultdict(list)  # by promise
        self.counts = Counter()
        self._threads = [self._without_unread(thread) for thread in threads if thread[0].message]

    def _without_unread(self, thread):
        """The thread without the replies that the model failed on, if their authors were told so alone."""
        answered, kept = {reading.answered(post) for post in reading.endings(self._slack, thread)}, list(thread)
        for user in {ask.user for ask in thread}:
            told = [it for it in self._slack.ephemerals(user) if it.thread == thread[0].message.ts]
            failed = [
                it for it in thread if it.user == user and not it.mentions and it.token in self._excused - answered
            ]
            for ask in failed[: sum(map(reading.says_unread, told))]:
                kept.remove(ask)
                self.counts["turns that failed visibly"] += 1
        return kept

    def check(self, files, histories):
        """Both are keyed by channel and skill."""
        for thread in self._threads:
            self._answers(thread)
        for (channel, skill), history in histories.items():
            self._skill(f"{channel}/{skill}", files[channel, skill], history)
        self._receipts(histories)
        made = {revision["reason"] for history in histories.values() for revision in history}
        for thread in self._threads:
            for ask in thread:
                if ask.changes and ask.message:
                    self._change(thread, ask, ask.token in made)
        for channel in {channel for channel, _ in files}:
            for post in self._slack.messages(channel):
                if post.user == self._slack.bot:
                    self.expect(reading.is_from_git(post), "one answer", f"a post outside its thread: {post.text}")
        whispers = [each for user in {ask.user for ask in self._asks.values()} for each in self._slack.ephemerals(user)]
        for post in filter(reading.blames_slack, [*self._slack.posts, *whispers]):
            self.expect(False, "nothing lost", f"trouble that passed was not waited out: {post.text}")
        unsaid = sum(not ask.message for ask in self._asks.values())
        self.expect(not unsaid, "nothing lost", f"the bot stalled with {unsaid} messages still to come")
        failed = self.counts["turns that failed visibly"]
        self.expect(failed <= max(1, MOST_FAILED * len(self._asks)), "a fair run", f"{failed} turns failed")

    def expect(self, holds, promise, detail):
        if not holds:
            self.broken[promise].append(detail)

    def _answers(self, thread):
        owed = [ask.token for ask in reading.owed(thread)]
        given = [reading.answered(post) for post in reading.endings(self._slack, thread)]
        detail = f"asked {[ask.token for ask in thread]}, answered {given}"
        self.counts["turns answered by the model"] += sum(map(bool, given))
        self.counts["turns that failed visibly"] += given.count(None)
        if thread[0].user == GUEST:
            self.counts["guests turned away"] += not given
            self.expect(not given, "nothing unauthorised", f"a guest {detail}")
        elif len(given) > len(owed) or any(given.count(token) > 1 for token in owed):
            self.expect(False, "one answer", detail)
        elif len(given) < len(owed):
            self.expect(False, "nothing lost", detail)
        else:
            in_order = all(answer in (token, None) for token, answer in zip(owed, given, strict=True))
            self.expect(in_order, "thread order", detail)
            if in_order:
                self._whole_answers(thread)

    def _whole_answers(self, thread):
        asks = reading.owed(thread)
        for number, (ask, post) in enumerate(zip(asks, reading.endings(self._slack, thread), strict=True)):
            if not reading.answered(post):
                self.expect(ask.token in self._excused, "nothing lost", f"{ask.token} was refused: {post.text}")
            elif unseen := {ask.skill, *(each.token for each in asks[:number])} - reading.shown(post):
                self.expect(False, "nothing lost", f"{ask.token} was answered without {sorted(unseen)}")

    def _skill(self, name, text, history):
        """Plays the history back, which must give the file."""
        states, reasons = [[]], Counter(revision["reason"] for revision in _from_slack(history))
        for reason, times in reasons.items():
            self.expect(times == 1, "no change doubled", f"{name}: {reason}, {times} times")
        for revision in history[1:]:
            reason, detail = revision["reason"] or "", f"{name}: {revision}"
            if revision["author"] == "git":  # which may drop a line of Slack's only when an approver says so
                chosen = revision["approver"] and self._asks.get(history[1]["reason"])
                clicked = chosen and (TAKE, revision["approver"]) in chosen.clicks
                self.expect(clicked or not revision["approver"], "nothing unauthorised", detail)
                states.append([] if clicked else states[-1])
            elif revision["action"] == "update" and reason in self._asks:
                self.counts["changes approved by a click" if revision["approver"] else "changes made at once"] += 1
                self.expect(self._is_authorised(self._asks[reason], revision), "nothing unauthorised", detail)
                states.append([*states[-1], self._asks[reason].entry])
            # An undo needs the text that its revision left, which the undo of a later one may have brought back.
            elif reason.startswith("Undo revision ") and states[(number := int(reason.split()[-1])) - 1] == states[-1]:
                self.counts["changes undone"] += 1
                undone = self._asks.get(history[number - 1]["reason"])
                clicked = undone and ("Undo", revision["author"]) in undone.clicks
                self.expect(clicked, "nothing unauthorised", detail)
                states.append(states[number - 2])
            else:
                self.expect(False, "nothing unauthorised", f"no one asked for {detail}")
                states.append(states[-1])
        found = [line for line in text.splitlines() if line.startswith("Entry ")]
        self.expect(len(found) == len(set(found)), "no change doubled", f"{name} has a line twice")
        self.expect(found == states[-1], "files match history", f"{name}: {set(found) ^ set(states[-1]) or 'order'}")

    def _is_authorised(self, ask, revision):
        if revision["author"] != ask.user or ask.user == GUEST or not ask.changes:
            return False
        if revision["approver"] is None:
            return ask.trusted
        return revision["approver"] in APPROVERS and ("Approve", revision["approver"]) in ask.clicks

    def _receipts(self, histories):
        shown = Counter(
            (post.channel, *receipt)
            for thread in self._threads
            for post in reading.posts(self._slack, thread)
            for receipt in reading.receipts(post)
        )
        made = {(*key, each["revision"]) for key, history in histories.items() for each in _from_slack(history)}
        for revision in sorted(made | shown.keys()):
            self.expect(revision in made, "nothing lost", f"a receipt for {revision}, which is not in the history")
            self.expect(shown[revision] == 1, "one receipt", f"{revision} has {shown[revision]}")

    def _change(self, thread, ask, made):
        cards = reading.cards(self._slack, ask)
        self.expect(len(cards) <= 1, "one answer", f"{ask.token} has {len(cards)} cards")
        if cards:
            self._card(ask, cards[0], made)
        for post in reading.endings(self._slack, thread):
            if reading.answered(post) != ask.token:
                continue
            refused = "Not changed" in (text := reading.text(post))
            self.counts["changes refused"] += refused
            no_room = self._skills_disk_filled and refused and reading.blames_the_disk(post)
            self.counts["changes refused on a full disk"] += no_room
            self.expect(made or cards or no_room or "pending" in text, "nothing lost", f"{ask.token}: {text}")
            self.expect(not (made and refused), "files match history", f"{ask.token} was made: {text}")

    def _card(self, ask, card, made):
        ending = next((word for word in ("Approved", "Rejected", "Stale") if word in reading.text(card)), "pending")
        self.counts[f"cards {ending.lower()}"] += 1
        self.counts["clicks by non-approvers"] += sum(user not in APPROVERS for _, user in ask.clicks)
        detail = f"{ask.token} is {ending}, {'and' if made else 'but not'} made, after {ask.clicks}"
        self.expect(made == (ending == "Approved"), "files match history", detail)
        decided = any(user in APPROVERS for _, user in ask.clicks)
        self.expect(ending != "pending" or not decided, "nothing lost", f"a click was lost: {detail}")


def _from_slack(history):
    return [revision for revision in history[1:] if revision["author"] != "git"]
