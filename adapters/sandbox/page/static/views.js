// The modal and the Home tab.

import { build } from "./blocks.js";
import { $, el, write } from "./dom.js";
import { act } from "./session.js";

const dialog = $("#modal");
const typedByView = new Map(); // what was typed, by view and block; it outlives an update, a push and a rejection
let turning = false; // a button on Home was pressed, so the next Home is its answer and not a refresh

function content(view, onClick = () => {}) {
  if (!typedByView.has(view.id)) typedByView.set(view.id, {});
  const typed = typedByView.get(view.id);
  const click = (fields) => {
    onClick();
    return act("click", { view: view.id, values: dialog.open ? typed : {}, ...fields });
  };
  const root = el("div", {}, ...view.content.map((node) => build(node, { typed, values: view.values, click })));
  const blocks = new Set([...root.querySelectorAll(".input")].map((input) => input.dataset.block));
  for (const block of Object.keys(typed)) if (!blocks.has(block)) delete typed[block];
  return root;
}

// A new page starts at its top. A refresh leaves the reader where they are.
export function showHome(view) {
  const pane = $("#home > .content");
  const { id = "", hash = "" } = view ?? {};
  if (pane.dataset.hash === hash) return;
  const top = turning || pane.dataset.id !== id ? 0 : pane.scrollTop;
  const waiting = el("p", { className: "empty" }, "Waiting for Skillbook to fill this tab.");
  pane.replaceChildren(view ? content(view, () => (turning = true)) : waiting);
  pane.scrollTop = top;
  Object.assign(pane.dataset, { id, hash });
  turning = false;
}

export function showModal(view) {
  if (!view) return dialog.close();
  write($("#modal-title"), view.title);
  write($("#modal-close"), view.close);
  turning = false; // the button's answer was this modal
  if (!dialog.open) dialog.showModal();
  const pane = $(".content", dialog);
  if (pane.dataset.hash !== view.hash) {
    write($("footer p", dialog), "");
    pane.replaceChildren(content(view));
    pane.dataset.hash = view.hash;
    pane.scrollTop = 0;
    // Only the first field takes the focus: one further down may be out of sight.
    ($(".input", pane)?.querySelector(":scope > :is(input, textarea)") ?? pane).focus({ preventScroll: true });
  }
  for (const input of dialog.querySelectorAll(".input")) {
    const error = $(".error", input) ?? input.appendChild(el("div", { className: "error", role: "alert" }));
    const text = view.errors[input.dataset.block] ?? "";
    const isNew = text && text !== error.textContent;
    write(error, text);
    if (isNew) error.scrollIntoView({ block: "nearest" });
  }
  const submit = Object.assign($("#modal-submit"), { hidden: !view.submit, textContent: view.submit ?? "" });
  submit.onclick = async () => {
    write($("footer p", dialog), "");
    submit.disabled = true;
    await act("submit", { values: typedByView.get(view.id) });
    submit.disabled = false;
  };
}

$("#modal-close").onclick = () => act("close");
dialog.oncancel = (event) => {
  event.preventDefault();
  act("close");
};
