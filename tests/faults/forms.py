"""Asking for a form, and what came of it. Whoever asks gets the form or is told why not, unless the process dies."""

import time
from collections import Counter

from adapters.sandbox.records import SandboxMessage

FORM_S = 3.5  # a click can open a form for 3 s
SILENT_S = 100  # twice as long as the bot goes on trying, so that a busy machine does not look like silence
ANSWERED = "a form or a reason"

WAITING = "One moment…"
_APOLOGIES = {
    "did not let me open": "told to try again",
    "database or its disk is not answering": "told that the database is away",
    "Slack is not answering": "told that Slack's lookups fail",
}
_BROKE = "I ran into an error"
_CAUSES = {
    "kill -9": "a bot was down",
    "SIGTERM": "a bot was down",
    "SIGSTOP": "a bot was paused",
    "sockets": "the sockets were down",
}


class Forms:
    def __init__(self, slack, replicas, under_way):
        """`under_way` gives the kinds of fault that there have been since a time."""
        self._slack, self._replicas, self._under_way = slack, replicas, under_way
        self.counts = Counter()  # of each time that one was asked for, by what came of it
        self.broken = []  # of (promise, detail)

    def on_screen(self, user):
        view = self._slack.modal(user)
        return view if view and "submit" in view.body else None

    async def ask(self, user, send, find=None, beside: SandboxMessage | None = None):
        """Gives what `find` finds after one `send`, or None. With `beside`, only a reply in its thread is a reason."""
        slack, find, asked = self._slack, find or self.on_screen, time.monotonic()
        living = [each.process for each in self._replicas if each.process.poll() is None]
        whispers = slack.workspace.ephemerals[user]
        seen = len(whispers)
        slack.workspace.modals[user].clear()
        receipt = await send()
        while not (found := find(user)):
            if (waited := time.monotonic() - asked) > FORM_S:
                new = [it for it in whispers[seen:] if not beside or it.thread in (beside.thread, it.ts)]
                if why := self._reason(user, receipt, new, asked) or self._silence(user, receipt, living, waited):
                    self.counts[f"not opened: {why}"] += 1
                    return None
            await slack.workspace.changed(0.5)
        is_late = time.monotonic() - asked > FORM_S
        self.counts[f'opened late, after "{WAITING}"' if is_late else "opened at once"] += 1
        return found

    def _reason(self, user, receipt, whispers, asked):
        """What the person was shown instead, if anything."""
        view = self._slack.modal(user)
        shown = [view.text] if view and view.text != WAITING else []
        said = [*shown, *(each.text for each in whispers)]
        if broke := [text for text in said if _BROKE in text]:
            self.broken.append((ANSWERED, f"{user} asked for {_what(receipt)}, and got: {broke[0]}"))
            return "told of an error in the bot"
        for words, label in _APOLOGIES.items():
            if any(words in text for text in said):
                return f"{label} ({self._refusal(receipt, asked)})" if "open" in words else label
        if shown and "submit" in view.body:
            return "it lacked a field, for a lookup that failed"
        if shown or (said and not view):
            return f"refused on purpose, with the reason ({_what(receipt)})"
        return None if receipt.acked else f"no ack, which Slack shows as an error ({self._cause(asked)})"

    def _silence(self, user, receipt, living, waited):
        if any(each.poll() is not None for each in living):
            return "a bot ended after the ack"
        if waited < SILENT_S:
            return None
        left = f'"{WAITING}"' if self._slack.modal(user) else "nothing"
        self.broken.append((ANSWERED, f"{user} asked for {_what(receipt)}, and was left with {left}"))
        return "silence from a bot that was running"

    def _refusal(self, receipt, asked):
        trigger = receipt.payload["trigger_id"]
        errors = {call.error for call in self._slack.api.refused if call.args.get("trigger_id") == trigger}
        return (
            f"the 3 s had passed; {self._cause(asked)}" if "expired_trigger_id" in errors else "Slack failed the call"
        )

    def _cause(self, since):
        kinds = self._under_way(since)
        causes = (cause for word, cause in _CAUSES.items() if any(word in kind for kind in kinds))
        return next(causes, "the database was away" if kinds else "no fault, so a slow machine or a slow Slack")


def _what(receipt):
    """The button or the command."""
    payload = receipt.payload
    return payload["actions"][0]["action_id"].partition(":")[0] if "actions" in payload else payload["text"]
