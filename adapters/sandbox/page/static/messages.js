// A list of messages.

import { build } from "./blocks.js";
import { draw, el } from "./dom.js";
import { act, openThread, session } from "./session.js";

export function avatar({ id, name, is_app }) {
  if (is_app && name === "Skillbook") return el("img", { className: "avatar", src: "/sandbox/static/icon.svg", alt: "" });
  const colour = session.screen.people.findIndex((person) => person.id === id) % 5;
  return el("span", { className: `avatar colour-${colour}`, ariaHidden: "true" }, name[0] + name.replace(/\D/g, ""));
}

export function showMessages(list, messages, { inThread, key }) {
  const following = list.dataset.key !== key || list.scrollHeight - list.scrollTop - list.clientHeight < 80;
  const { user } = session.screen;
  const shown = messages.map((message) => ({
    ...message,
    ...(inThread && { replies: 0, status: "" }),
    mine: message.user === user,
  }));
  draw(list, shown, (message) => article(message, inThread));
  const last = shown.at(-1);
  if (last && (list.dataset.key !== key || list.dataset.last !== last.ts)) {
    // A message taller than the list is read from its start.
    if (following || last.mine || last.ephemeral) list.scrollTop = list.lastElementChild.offsetTop - 14;
  } else if (following) {
    list.scrollTop = list.scrollHeight;
  }
  // A list that is out of sight cannot be scrolled, so it starts afresh when it comes back.
  Object.assign(list.dataset, { key: list.clientHeight ? key : "", last: last?.ts });
}

function article(message, inThread) {
  const { ts, thread, replies } = message;
  const surface = { click: (fields) => act("click", { ts, ...fields }) };
  const time = new Date(ts * 1000).toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });
  const byline = el(
    "div",
    { className: "byline" },
    el("strong", {}, message.name),
    message.is_app && el("span", { className: "tag" }, "APP"),
    el("time", {}, message.edited ? `${time} (edited)` : time),
    message.ephemeral && el("span", {}, "· Only visible to you"),
  );
  const body = el(
    "div",
    {},
    byline,
    el("div", { className: "content" }, ...message.content.map((node) => build(node, surface))),
    ...message.files.map(file),
    message.reactions.length && el("div", { className: "reactions" }, ...message.reactions.map(reaction)),
    replies && el("button", { className: "replies", onclick: () => openThread(thread) }, count(replies)),
    message.status && el("p", { className: "status" }, `Skillbook ${message.status}`),
  );
  const className = [message.ephemeral && "ephemeral", message.is_app && "from-app"].filter(Boolean).join(" ");
  const face = avatar({ ...message, id: message.user });
  const element = el("article", { className, tabIndex: -1 }, face, body, tools(message, inThread));
  element.dataset.ts = ts;
  return element;
}

const reaction = (emoji) => el("span", { title: "Skillbook reacted" }, `${emoji} 1`);
const count = (replies) => `${replies} ${replies === 1 ? "reply" : "replies"}`;

function tools({ ts, thread, ephemeral, mine }, inThread) {
  const tool = (label, onclick) => el("button", { onclick }, label);
  const shortcuts = ephemeral ? [] : session.screen.shortcuts;
  return el(
    "div",
    { className: "tools" },
    !inThread && !ephemeral && tool("Reply in thread", () => openThread(thread)),
    ...shortcuts.map(([callback_id, label]) => tool(label, () => act("shortcut", { ts, callback_id }))),
    (mine || ephemeral) && tool(ephemeral ? "Dismiss" : "Delete message", () => act("delete", { ts })),
  );
}

function file({ id, name, size, preview, picture, deleted }) {
  if (deleted) return el("p", { className: "file deleted" }, "This file was deleted.");
  const link = el("a", { href: `/sandbox/files/${id}` }, "Download");
  const summary = el("summary", {}, el("strong", {}, name), el("small", {}, `${size.toLocaleString()} bytes`), link);
  const shown = picture && el("img", { src: link.href, alt: name });
  if (shown) return el("details", { className: "file", open: true }, summary, shown);
  return el("details", { className: "file" }, summary, preview ? build(preview) : el("pre", {}, "No preview."));
}
