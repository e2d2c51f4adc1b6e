// Follows the server's screen for the current person and place, and draws it.

import { composer } from "./composer.js";
import { $, draw, el, write } from "./dom.js";
import { avatar, showMessages } from "./messages.js";
import { refreshPanel } from "./panel.js";
import { act, go, place, session } from "./session.js";
import { showHome, showModal } from "./views.js";

const seen = new Map(); // by channel id: the bot's latest post when the channel was last on screen
let panelWanted = innerWidth >= 1200;
let polling = new AbortController();

async function say(text, files, thread) {
  const sent = await act("say", { text, files, thread });
  if (sent?.thread) go({ thread: sent.thread });
  return sent;
}

function showSidebar({ channels, channel, people, user, connected }, atHome) {
  if (!atHome) seen.set(channel.id, channel.latest);
  const places = channels.map(({ id, key, name, latest }) => ({
    key,
    label: key === "dm" ? "Direct message" : `# ${name}`,
    current: !atHome && id === channel.id,
    unread: latest > (seen.get(id) ?? String(performance.timeOrigin / 1000)),
  }));
  const home = { key: "home", label: "Home", current: atHome };
  const link = ({ key, label, current, unread }) => {
    const onclick = () => go(key === "home" ? { tab: key } : { channel: key, thread: "", tab: "" });
    const button = el("button", { ariaCurrent: String(current), className: unread ? "unread" : "", onclick }, label);
    button.dataset.place = key;
    return button;
  };
  draw($("#channels"), places.slice(0, -1), link);
  draw($("#app-places"), [places.at(-1), home], link);
  draw($("#people"), people.map((person) => ({ ...person, current: person.id === user })), (person) => {
    const properties = { ariaCurrent: String(person.current), onclick: () => go({ user: person.id }) };
    const button = el("button", properties, avatar(person), person.name);
    button.dataset.user = person.id;
    return button;
  });
  showConnection(connected ? "Bot connected" : "Waiting for the bot", connected);
}

function showConnection(text, good) {
  write($("#connection"), text);
  $("#connection").classList.toggle("good", good);
}

function showExamples({ examples, has_model, model_hint }) {
  $("#examples").hidden = !examples.length;
  draw($("#examples div"), examples, ({ text, needs_model }) => {
    const mark = needs_model && !has_model && el("span", { className: "tag", title: model_hint }, "needs a model");
    return el("button", { onclick: () => say(text) }, el("span", {}, text), mark);
  });
  $("#model-hint").hidden = has_model || !model_hint;
  write($("#model-hint p"), model_hint);
}

function show(screen) {
  const { channel, user } = screen;
  const atHome = place().tab === "home";
  const direct = channel.key === "dm";
  $("#channel").hidden = atHome;
  $("#home").hidden = !atHome;
  // An opening thread narrows the channel, whose messages then need the room.
  if ($("#thread").hidden && screen.thread.length) $("#model-hint").open = false;
  $("#thread").hidden = atHome || !screen.thread.length;
  $("#toggle-panel").hidden = !screen.has_panel;
  $("#toggle-panel").ariaExpanded = String(panelWanted);
  $("#panel").hidden = !(screen.has_panel && panelWanted);
  write($("#title"), direct ? "Skillbook" : `# ${channel.name}`);
  write($("#status"), screen.status && `Skillbook ${screen.status}`);
  $("#channel textarea").placeholder = `Message ${direct ? "Skillbook" : `#${channel.name}`}, or ${screen.command} help`;
  $("#thread textarea").placeholder = "Reply…";
  showSidebar(screen, atHome);
  showExamples(screen);
  const key = `${channel.id} ${screen.thread[0]?.ts}`;
  showMessages($("#channel .messages"), screen.messages, { inThread: false, key: channel.id });
  showMessages($("#thread .messages"), screen.thread, { inThread: true, key });
  showHome(screen.home);
  showModal(screen.modal);
  Object.assign(document.body.dataset, { user, place: atHome ? "home" : channel.key, version: screen.version });
  refreshPanel();
}

async function follow() {
  polling.abort();
  const { signal } = (polling = new AbortController());
  let since = "";
  while (!signal.aborted) {
    let screen;
    try {
      screen = await (await fetch(`/sandbox/screen?${new URLSearchParams({ ...place(), since })}`, { signal })).json();
    } catch {
      if (signal.aborted) return;
      showConnection("Sandbox stopped", false);
      since = "";
      await new Promise((resolve) => setTimeout(resolve, 1000));
      continue;
    }
    session.screen = screen;
    if (since === "" && place().tab === "home") act("home");
    since = screen.version;
    show(screen);
  }
}

$("#channel").append(composer("Message", (text, files) => say(text, files)));
$("#thread").append(composer("Reply", (text, files) => say(text, files, place().thread)));
$("#close-thread").onclick = () => go({ thread: "" });
$("#toggle-panel").onclick = () => {
  panelWanted = !panelWanted;
  show(session.screen);
};
addEventListener("hashchange", follow);
follow();
