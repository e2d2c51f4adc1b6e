// The modal and the Home tab.

import { build } from "./blocks.js";
import { $, draw, el, write } from "./dom.js";
import { act } from "./session.js";

const dialog = $("#modal");
const drafts = new Map(); // what was typed, by view and block; it outlives an update, a push and a rejection

function content(view) {
  if (!drafts.has(view.id)) drafts.set(view.id, {});
  const typed = drafts.get(view.id);
  const click = (fields) => act("click", { view: view.id, ...fields });
  const root = el("div", {}, ...view.content.map((node) => build(node, { typed, values: view.values, click })));
  const blocks = new Set([...root.querySelectorAll(".input")].map((input) => input.dataset.block));
  for (const block of Object.keys(typed)) if (!blocks.has(block)) delete typed[block];
  return root;
}

export function showHome(view) {
  draw($("#home .content"), [view?.hash ?? ""], () =>
    view ? content(view) : el("p", { className: "empty" }, "Waiting for Skillbook to fill this tab."),
  );
}

export function showModal(view) {
  if (!view) return dialog.close();
  write($("#modal-title"), view.title);
  write($("#modal-close"), view.close);
  draw($(".content", dialog), [view.hash], () => {
    write($("footer p", dialog), "");
    return content(view);
  });
  for (const input of dialog.querySelectorAll(".input")) {
    const error = $(".error", input) ?? input.appendChild(el("div", { className: "error", role: "alert" }));
    const text = view.errors[input.dataset.block] ?? "";
    if (text && text !== error.textContent) input.scrollIntoView({ block: "nearest" });
    write(error, text);
  }
  const submit = Object.assign($("#modal-submit"), { hidden: !view.submit, textContent: view.submit ?? "" });
  submit.onclick = async () => {
    write($("footer p", dialog), "");
    submit.disabled = true;
    await act("submit", { values: drafts.get(view.id) });
    submit.disabled = false;
  };
  if (!dialog.open) dialog.showModal();
}

$("#modal-close").onclick = () => act("close");
dialog.oncancel = (event) => {
  event.preventDefault();
  act("close");
};
