"""Drives the sandbox as the workspace's admins. Setting the scene (`add_…`) sends no event; every other change does."""

from collections.abc import Iterable

from adapters.sandbox.errors import Impossible
from adapters.sandbox.records import SandboxChannel, User
from adapters.sandbox.server import Server
from adapters.sandbox.workspace import APPROVER, ONCALL, OTHER_TEAM, PEOPLE, SUPPORT


class AdminDriver(Server):
    def room(self, channel: str) -> SandboxChannel:
        if channel not in self.workspace.channels:
            raise Impossible(f"There is no channel {channel}.")
        return self.workspace.channels[channel]

    def person(self, user: str) -> User:
        if user not in self.workspace.users:
            raise Impossible(f"There is no user {user}.")
        return self.workspace.users[user]

    def dm(self, *users: str) -> str:
        """The id of the bot's DM with one person, or of a group DM with several."""
        return self.workspace.direct(self.person(user).id for user in users).id

    def add_user(
        self,
        user: str,
        *,
        outsider: bool = False,
        guest: bool = False,
        bot: bool = False,
        channels: Iterable[str] = (ONCALL, SUPPORT),
    ) -> str:
        """Adds a person or a bot. A bot's `bot_id` is its user id with `B` for the first letter."""
        team, bot_id = OTHER_TEAM if outsider else self.team, "B" + user[1:] if bot else None
        self.workspace.save_user(User(user, user[1:].lstrip("0").lower(), team, guest, bot_id=bot_id))
        for room in filter(None, map(self.workspace.channels.get, channels)):
            room.members.add(user)
            self.workspace.save_channel(room)
        return user

    def add_channel(
        self,
        channel: str,
        name: str = "",
        *,
        private: bool = False,
        shared: bool = False,
        members: Iterable[str] = PEOPLE,
        with_bot: bool = True,
    ) -> str:
        inside = {*members, self.bot} if with_bot else set(members)
        name = name or channel[1:].lstrip("0").lower()
        self.workspace.save_channel(
            SandboxChannel(channel, name, channel, "group" if private else "channel", inside, shared)
        )
        return channel

    def add_group(self, group: str, members: Iterable[str], handle: str | None = None) -> str:
        self.workspace.save_group(group, list(members), handle)
        return group

    def set_group(self, group: str, members: Iterable[str]) -> None:
        before, after = set(self.workspace.groups.get(group, ())), set(members)
        self.workspace.save_group(group, sorted(after))
        delta = {"added_users": sorted(after - before), "removed_users": sorted(before - after)}
        self.events.emit({"type": "subteam_members_changed", "subteam_id": group, "team_id": self.team, **delta})

    def change_user(self, user: str, *, guest: bool | None = None, deleted: bool | None = None, tz: str = "") -> None:
        person = self.person(user)
        person.tz = tz or person.tz
        person.guest = person.guest if guest is None else guest
        person.deleted = person.deleted if deleted is None else deleted
        self.workspace.save_user(person)
        self.events.emit({"type": "user_change", "user": person.wire()})

    def invite(self, channel: str, user: str | None = None, *, by: str | None = APPROVER) -> None:
        """Invites a person or, by default, the bot."""
        room, person = self.room(channel), self.person(user or self.bot)
        room.members.add(person.id)
        self.workspace.save_channel(room)
        self._membership("member_joined_channel", room, person, **({"inviter": by} if by else {}))

    def leave(self, channel: str, user: str | None = None) -> None:
        room, person = self.room(channel), self.person(user or self.bot)
        room.members.discard(person.id)
        self.workspace.save_channel(room)
        if person.id == self.bot:
            self.events.emit({"type": f"{room.kind}_left", "channel": room.id, "actor_id": APPROVER})
        self._membership("member_left_channel", room, person)

    def rename(self, channel: str, name: str) -> None:
        room = self.room(channel)
        self.workspace.handles.pop(f"#{room.name}", None)
        room.name = name
        self._changed(room, type=f"{room.kind}_rename", channel={"id": room.id, "name": name})

    def change_channel_id(self, old: str, new: str) -> None:
        room = self.room(old)
        del self.workspace.channels[old]
        room.id = new
        self._changed(room, type="channel_id_changed", old_channel_id=old, new_channel_id=new)

    def archive(self, channel: str, archived: bool = True) -> None:
        room = self.room(channel)
        room.archived = archived
        self._changed(room, type=f"{room.kind}_{'' if archived else 'un'}archive", channel=room.id, user=APPROVER)

    def share(self, channel: str, shared: bool = True) -> None:
        """Shares a channel with another organisation, or stops."""
        room = self.room(channel)
        room.shared = shared
        if shared:
            self._changed(room, type="channel_shared", channel=room.id, connected_team_id=OTHER_TEAM)
        else:
            self._changed(room, type="channel_unshared", channel=room.id, previously_connected_team_id=OTHER_TEAM)

    def convert(self, channel: str, *, private: bool) -> None:
        """Makes a channel private or public. Slack's only event for that is a message in the channel."""
        room, now = self.room(channel), "private" if private else "public"
        room.kind = "group" if private else "channel"
        self.workspace.save_channel(room)
        body = {"subtype": f"channel_convert_to_{now}", "user": APPROVER, "text": f"made this channel *{now}*."}
        self.events.posted(self.workspace.post(room, body, None))

    def _changed(self, room: SandboxChannel, **event: object) -> None:
        self.workspace.save_channel(room)
        if room.kind == "channel" or self.bot in room.members:
            self.events.emit(event, room)

    def _membership(self, kind: str, room: SandboxChannel, person: User, **extra: str) -> None:
        if self.bot in room.members:
            where = {"channel": room.id, "channel_type": "C" if room.kind == "channel" else "G"}
            self.events.emit({"type": kind, "user": person.id, "team": person.team, **where, **extra}, room)
