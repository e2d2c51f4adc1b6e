"""Drives the sandbox as people who press buttons, run commands and fill in modals. Each waits for the ack."""

from collections.abc import Mapping
from typing import Any

from adapters.sandbox import forms, mrkdwn
from adapters.sandbox.blocks import controls, options
from adapters.sandbox.delivery import Receipt
from adapters.sandbox.errors import Impossible, SlackError
from adapters.sandbox.limits import checked_view
from adapters.sandbox.message_driver import MessageDriver
from adapters.sandbox.methods import chat, views
from adapters.sandbox.records import Json, SandboxMessage, View
from adapters.sandbox.workspace import APP, MEMBER, ONCALL


class InteractionDriver(MessageDriver):
    def modal(self, user: str = MEMBER) -> View | None:
        stack = self.workspace.modals[user]
        return stack[-1] if stack else None

    def home(self, user: str = MEMBER) -> View | None:
        return self.workspace.homes.get(user)

    async def open_home(self, user: str = MEMBER, *, wait: bool = True) -> View | None:
        """Opens the tab and, with `wait`, gives the view that the app then publishes."""
        before = (view := self.home(user)) and view.body["hash"]
        self.events.emit({"type": "app_home_opened", "user": user, "channel": self.dm(user), "tab": "home"})
        if wait:
            await self.wait_for(lambda: (view := self.home(user)) and view.body["hash"] != before)
        return self.home(user)

    async def click(
        self, where: SandboxMessage | View, label: str, *, user: str | None = None, nth: int = 0
    ) -> Receipt:
        """Presses a button, or picks from a menu. `nth` chooses among those with the same label."""
        return await self.deliver(self.click_payload(where, label, user=user, nth=nth))

    def click_payload(self, where: SandboxMessage | View, label: str, *, user: str | None = None, nth: int = 0) -> Json:
        """What `click` would send. Keep it to replay a click, or to make one from a screen that is out of date."""
        found = [
            (block["block_id"], element["action_id"], choice.get("value"))
            for block, element in controls(where.blocks)
            for choice in ([element] if element["type"] == "button" else options(element))
            if block["type"] != "input" and choice["text"]["text"] == label
        ]
        if not -len(found) <= nth < len(found):
            raise Impossible(f"There is no button {label!r}, only {where.buttons}, in: {where.text[:300]}")
        owner = where.user if isinstance(where, View) else where.only_for
        if owner and user not in (None, owner):
            raise Impossible(f"Only {owner} can see that.")
        return self.action_payload(where, owner or user or MEMBER, *found[nth])

    def action_payload(
        self, where: SandboxMessage | View, user: str, block_id: str, action_id: str, choice: Any
    ) -> Json:
        elements = {(block["block_id"], element["action_id"]): element for block, element in controls(where.blocks)}
        if (element := elements.get((block_id, action_id))) is None:
            raise Impossible("That button is no longer there.")
        action: Json = {key: element[key] for key in ("type", "action_id", "text", "value", "style") if key in element}
        action |= {"block_id": block_id, "action_ts": self.workspace.next_ts()}
        if element["type"] != "button":
            action["selected_option"] = forms.option(element, choice)
        payload = self._payload("block_actions", user) | {"actions": [action]}
        if isinstance(where, View):
            return payload | {"container": {"type": "view", "view_id": where.id}, "view": self._view(where)}
        container: Json = {"type": "message", "message_ts": where.ts, "channel_id": where.channel}
        container["is_ephemeral"] = where.only_for is not None
        if where.thread != where.ts:
            container["thread_ts"] = where.thread
        return payload | self._place(where, user, where) | {"container": container, "state": {"values": {}}}

    async def shortcut(self, message: SandboxMessage, callback_id: str, *, user: str = MEMBER) -> Receipt:
        payload = self._payload("message_action", user) | self._place(message, user, None)
        about = {"callback_id": callback_id, "message_ts": message.ts, "action_ts": self.workspace.next_ts()}
        return await self.deliver(payload | about)

    async def slash(self, text: str = "", *, user: str = MEMBER, channel: str = ONCALL) -> Receipt:
        """Runs the app's command; `text` is what follows its name."""
        room, person = self.room(channel), self.person(user)
        payload = {
            "token": "unused",
            "command": self.command,
            "text": mrkdwn.encode(text, self.workspace.handles),
            "user_id": user,
            "user_name": person.name,
            "channel_id": room.id,
            "channel_name": "privategroup" if room.kind == "group" else room.name,
            "team_id": self.team,
            "team_domain": "sandbox",
            "api_app_id": APP,
            "is_enterprise_install": "false",
            "trigger_id": self.backend.new_trigger(user),
            "response_url": self.backend.new_response_url(room, user),
        }
        receipt = await self.deliver(payload)
        try:
            if receipt.response:
                chat.answer(self.backend, room, user, receipt.response)
        except SlackError as error:
            self._refuse_ack(receipt, error)
        return receipt

    def fill(self, values: Mapping[str, Any], *, user: str = MEMBER) -> View:
        """Types into the open modal. A key is a label, block id or action id; a file input takes {name: content}."""
        if (view := self.modal(user)) is None:
            raise Impossible(f"{user} has no modal open.")
        for name, value in values.items():
            block, element = forms.find_input(view, name)
            is_upload = element["type"] == "file_input"
            view.typed[block["block_id"], element["action_id"]] = self.upload(user, value) if is_upload else value
        return view

    async def submit(self, values: Mapping[str, Any] | None = None, *, user: str = MEMBER) -> Receipt:
        """Fills in the open modal and submits it. If it is rejected, it stays open with its `errors`."""
        view = self.fill(values or {}, user=user)
        if "submit" not in view.body:
            raise Impossible(f"The modal {view.title!r} has nothing to submit: {view.text[:300]}")
        view.errors = forms.problems(view)
        if view.errors:
            receipt = Receipt({}, failure="incomplete")
        else:
            payload = self._payload("view_submission", user) | {"view": self._view(view), "response_urls": []}
            receipt = await self.deliver(payload)
        try:
            if receipt.acked:
                self._submitted(view, receipt.response)
        except SlackError as error:
            self._refuse_ack(receipt, error)
        self.workspace.touch()
        return receipt

    async def close_modal(self, user: str = MEMBER) -> None:
        self.workspace.modals[user].remove(self.fill({}, user=user))
        self.workspace.touch()

    def _submitted(self, view: View, response: Json) -> None:
        stack = self.workspace.modals[view.user]
        match response.get("response_action"):
            case "errors":
                if unknown := response["errors"].keys() - {block["block_id"] for block, _ in view.inputs}:
                    raise SlackError("invalid_arguments", f"errors name no input block: {sorted(unknown)}")
                view.errors = response["errors"]
            case "update":
                views.redraw(self.workspace, view, checked_view(response.get("view"), "modal"))
            case "push":
                views.stack(self.workspace, view.user, checked_view(response.get("view"), "modal"))
            case "clear":
                stack.clear()
            case _:
                stack[:] = [other for other in stack if other is not view]

    def _refuse_ack(self, receipt: Receipt, error: SlackError) -> None:
        self.api.refuse("ack", receipt.response, error)
        receipt.failure = error.code

    def _payload(self, kind: str, user: str) -> Json:
        person = self.person(user)
        return {
            "type": kind,
            "token": "unused",
            "api_app_id": APP,
            "user": {"id": user, "username": person.name, "name": person.name, "team_id": person.team},
            "team": {"id": self.team, "domain": "sandbox"},
            "enterprise": None,
            "is_enterprise_install": False,
            "trigger_id": self.backend.new_trigger(user),
        }

    def _place(self, message: SandboxMessage, user: str, replaces: SandboxMessage | None) -> Json:
        place = {
            "channel": {"id": message.channel, "name": message.room.name},
            "response_url": self.backend.new_response_url(message.room, user, replaces),
        }
        return place if message.only_for else place | {"message": message.wire(self.origin)}

    def _view(self, view: View) -> Json:
        return view.body | {"state": forms.state(view, self.origin)}
