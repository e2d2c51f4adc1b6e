// Follows the server's screen for the current person and place, and draws it.

import { showComposer } from "./composer.js";
import { $, draw, el, notify, write } from "./dom.js";
import { avatar, showMessages } from "./messages.js";
import { refreshPanel } from "./panel.js";
import { act, address, go, openThread, place, session } from "./session.js";
import { showHome, showModal } from "./views.js";

const seen = new Map(); // by person and channel: the bot's latest post when they last had the channel on screen
const wide = matchMedia("(min-width: 1200px)");
let panelWanted = wide.matches;
let polling = new AbortController();

const say = (text, files, thread) => post("say", { text, files, thread });

async function post(action, fields) {
  const from = location.hash;
  const sent = await act(action, fields);
  if (sent?.thread && location.hash === from) openThread(sent.thread);
  return sent;
}

function title(channel) {
  const sign = channel.private ? el("span", { className: "lock", role: "img", ariaLabel: "Private" }) : "#";
  return el("span", {}, sign, ` ${channel.name}`);
}

function showSidebar({ channels, channel, people, user, connected }, atHome) {
  if (!atHome) seen.set(user + channel.id, channel.latest);
  const places = channels.map((each) => ({
    ...each,
    label: each.key === "dm" && "Direct message",
    current: !atHome && each.id === channel.id,
    unread: each.latest > (seen.get(user + each.id) ?? String(performance.timeOrigin / 1000)),
  }));
  const home = { key: "home", label: "Home", current: atHome };
  const link = ({ key, current, unread, ...rest }) => {
    const label = rest.label || title(rest);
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
  draw($("#examples div"), examples, ({ text, needs_model, webhook }) => {
    const mark = needs_model && !has_model && el("span", { className: "tag", title: model_hint }, "needs a model");
    const onclick = () => (webhook ? post("webhook", { webhook }) : say(text));
    return el("button", { onclick }, el("span", {}, text), mark);
  });
  $("#model-hint").hidden = has_model || !model_hint;
  write($("#model-hint p"), model_hint);
}

function showComposers({ user, channel, command }, thread) {
  const prompt = `Message ${channel.key === "dm" ? "Skillbook" : `#${channel.name}`}, or ${command} help`;
  showComposer($("#channel .composer-slot"), [user, channel.id], "Message", prompt, say);
  const reply = (text, files) => say(text, files, thread);
  showComposer($("#thread .composer-slot"), [user, channel.id, thread], "Reply", "Reply…", reply);
  if (session.typeIn !== thread) return;
  $(`${thread ? "#thread" : "#channel"} textarea`).focus();
  session.typeIn = null;
}

function show(screen) {
  const { channel, user } = screen;
  const thread = screen.thread[0]?.thread ?? "";
  const atHome = place().tab === "home";
  const direct = channel.key === "dm";
  $("#channel").hidden = atHome;
  $("#home").hidden = !atHome;
  // An opening thread narrows the channel, whose messages then need the room.
  if ($("#thread").hidden && screen.thread.length) $("#model-hint").open = false;
  $("#thread").hidden = atHome || !screen.thread.length;
  $("#toggle-panel").hidden = !screen.has_panel;
  $("#toggle-panel").ariaExpanded = String(panelWanted);
  $("#panel").hidden = atHome || !(screen.has_panel && panelWanted);
  draw($("#title"), [channel], () => (direct ? el("span", {}, "Skillbook") : title(channel)));
  write($("#status"), screen.status && `Skillbook ${screen.status}`);
  showComposers(screen, thread);
  showSidebar(screen, atHome);
  showExamples(screen);
  for (const guide of document.querySelectorAll(".guide")) {
    write(guide, screen.guide);
    guide.hidden = !screen.guide;
  }
  const key = `${channel.id} ${thread}`;
  showMessages($("#channel .messages"), screen.messages, { inThread: false, key: channel.id });
  showMessages($("#thread .messages"), screen.thread, { inThread: true, key });
  showHome(screen.home);
  showModal(screen.modal);
  Object.assign(document.body.dataset, { user, place: atHome ? "home" : channel.key, version: screen.version });
  refreshPanel();
}

// The server shows another channel in place of one that this person is not in.
function correctAddress({ channel }) {
  if (["", channel.id, channel.key].includes(place().channel)) return;
  history.replaceState(null, "", address({ channel: channel.key, thread: "" }));
  if (place().tab !== "home") notify(`You are not in that channel. This is #${channel.name}.`);
}

function wantPanel(wanted) {
  panelWanted = wanted;
  if (session.screen) show(session.screen);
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
    sessionStorage.setItem("user", screen.user);
    correctAddress(screen);
    if (since === "" && place().tab === "home") act("home");
    since = screen.version;
    show(screen);
  }
}

$("#close-thread").onclick = () => openThread("");
$("#toggle-panel").onclick = () => wantPanel(!panelWanted);
$("#close-panel").onclick = () => wantPanel(false);
wide.onchange = () => wantPanel(wide.matches);
$("#model-hint").open = innerWidth > 640; // on a phone it would leave no room for messages
addEventListener("hashchange", follow);
follow();
