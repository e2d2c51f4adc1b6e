// The box that a message is typed into.

import { $, draw, el, write } from "./dom.js";

const HANDLE = "@skillbook";

const composers = new Map();

// Each person has a box of their own in each channel and thread, which keeps its text while they are elsewhere.
export function showComposer(slot, where, label, placeholder, send) {
  const key = JSON.stringify(where);
  if (!composers.has(key)) composers.set(key, composer(label, send));
  draw(slot, [key], () => composers.get(key));
  $("textarea", slot).placeholder = placeholder;
}

// `send(text, files)` resolves to something true once the message is out; otherwise the text comes back.
function composer(label, send) {
  const box = el("textarea", { rows: 2, ariaLabel: label });
  const picker = el("input", { type: "file", multiple: true, hidden: true });
  const attached = el("button", { className: "attached", hidden: true, title: "Remove" });
  const hint = el("small", { className: "completion" });
  let files = [];

  const attach = (chosen) => {
    files = chosen;
    Object.assign(attached, { hidden: !files.length, textContent: `${files.map((file) => file.name).join(", ")} ✕` });
  };
  const unfinished = () => {
    const typed = box.value.slice(0, box.selectionStart).match(/(?:^|\s)(@\w*)$/)?.[1].toLowerCase();
    return typed && typed !== HANDLE && HANDLE.startsWith(typed) ? typed : "";
  };
  const suggest = () => write(hint, unfinished() ? `Tab for ${HANDLE}` : "");
  const submit = async () => {
    const [text, sending] = [box.value, files];
    box.focus();
    if (!text.trim() && !sending.length) return;
    box.value = "";
    attach([]);
    suggest();
    if (await send(text, sending)) return;
    box.value = text + box.value;
    attach(sending);
  };
  const mention = () => {
    if (!box.value.includes(HANDLE)) box.value = `${HANDLE} ${box.value}`;
    box.focus();
  };

  box.oninput = suggest;
  box.onkeydown = (event) => {
    if (event.isComposing || event.shiftKey) return;
    if (unfinished() && ["Tab", "Enter"].includes(event.key)) {
      event.preventDefault();
      box.setRangeText(`${HANDLE} `, box.selectionStart - unfinished().length, box.selectionStart, "end");
      suggest();
    } else if (event.key === "Enter") {
      event.preventDefault();
      submit();
    }
  };
  picker.onchange = () => {
    attach([...files, ...picker.files]);
    picker.value = "";
    box.focus();
  };
  attached.onclick = () => attach([]);

  const row = el(
    "div",
    {},
    el("button", { className: "quiet", onclick: mention }, HANDLE),
    el("button", { className: "quiet", onclick: () => picker.click() }, "Attach"),
    attached,
    hint,
    el("button", { className: "primary", onclick: submit }, "Send"),
  );
  return el("div", { className: "composer" }, box, picker, row);
}
