// Turns the server's tree of what is shown into elements. `surface` says where clicks and typing go.

import { el } from "./dom.js";
import { session } from "./session.js";

export function build(node, surface) {
  if (typeof node === "string") return node;
  const children = node.children.map((child) => build(child, surface));
  if (node.tag === "control") return node.label ? input(node, surface) : action(node, children, surface);
  const element = el(node.tag, { className: node.kind ?? "" }, ...children);
  if (node.href) Object.assign(element, destination(node.href));
  if (node.start) element.start = node.start;
  if (node.indent) element.style.marginLeft = `${node.indent * 24}px`;
  if (node.block) element.dataset.block = node.block;
  return element;
}

// The browser may know the sandbox by another port than the sandbox does, as in a container.
function destination(url) {
  const { origin } = session.screen;
  if (url.startsWith(`${origin}/archives/`) || url.startsWith(`${origin}/sandbox/`)) {
    return { href: url.slice(origin.length) };
  }
  return { href: url, target: "_blank", rel: "noreferrer" };
}

function choices(element) {
  const { people, channels } = session.screen;
  if (element.type.endsWith("users_select")) return people.map(({ id, name }) => [id, name]);
  if (/^(conversations|channels)_select$/.test(element.type)) return channels.map(({ id, name }) => [id, name]);
  const options = (element.option_groups ?? [element]).flatMap((group) => group.options ?? []);
  return options.map((option) => [option.value, option.text.text]);
}

function menu(element, value) {
  const prompt = element.placeholder?.text ?? (element.type === "overflow" ? "…" : "Choose");
  const options = [["", prompt], ...choices(element)].map(([key, text]) => new Option(text, key, false, key === value));
  return el("select", { ariaLabel: prompt }, ...options);
}

function action({ element, block }, children, surface) {
  const send = async (control, choice) => {
    if (element.confirm && !confirm(`${element.confirm.title.text}\n\n${element.confirm.text.text}`)) return;
    if (/^https?:\/\//i.test(element.url ?? "")) open(destination(element.url).href, "_blank", "noreferrer");
    control.disabled = true;
    await surface.click({ block, action_id: element.action_id, choice });
    control.disabled = false;
  };
  if (element.type === "button") {
    return el("button", { className: element.style ?? "", onclick: (event) => send(event.currentTarget) }, ...children);
  }
  const select = menu(element, element.initial_option?.value);
  select.onchange = () => select.value && send(select, select.value);
  return select;
}

function input({ element, block, label }, { typed = {}, values = {} }) {
  const value = typed[block] ?? values[block];
  const ariaLabel = label.text;
  if (element.type === "file_input") {
    const field = el("input", { type: "file", ariaLabel, multiple: element.max_files !== 1 });
    const kept = new DataTransfer();
    for (const file of typed[block] ?? []) kept.items.add(file);
    return Object.assign(field, { files: kept.files, onchange: () => (typed[block] = [...field.files]) });
  }
  if (/^checkboxes$|^multi_/.test(element.type)) {
    const listed = new Map(choices(element));
    for (const key of value ?? []) if (!listed.has(key)) listed.set(key, key); // such as someone who has left
    const boxes = [...listed].map(([key, text]) =>
      el("label", {}, el("input", { type: "checkbox", value: key, checked: value?.includes(key) }), text),
    );
    const group = el("div", { className: "choices", role: "group", ariaLabel }, ...boxes);
    group.onchange = () => (typed[block] = [...group.querySelectorAll(":checked")].map((box) => box.value));
    return group;
  }
  const text = { value: value ?? "", placeholder: element.placeholder?.text ?? "" };
  const field = /_select$|^radio/.test(element.type)
    ? menu(element, value)
    : el(element.multiline ? "textarea" : "input", element.multiline ? { ...text, rows: 8 } : text);
  return Object.assign(field, { ariaLabel, oninput: () => (typed[block] = field.value) });
}
