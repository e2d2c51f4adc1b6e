// Building the page. Strings only ever become text nodes, so nothing that is shown can be markup.

export const $ = (selector, root = document) => root.querySelector(selector);

export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

// Rebuilds only the children whose data changed, which keeps focus, selection and open details.
const drawn = new WeakMap();
export function draw(parent, items, build) {
  const before = drawn.get(parent) ?? new Map();
  const after = new Map();
  for (const item of items) {
    const key = JSON.stringify(item);
    after.set(key, before.get(key) ?? build(item));
  }
  for (const [key, child] of before) if (!after.has(key)) child.remove();
  [...after.values()].forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
  drawn.set(parent, after);
}

export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

let noticeTimer;
export function notify(text) {
  if ($("#modal").open) return write($("#modal footer p"), text);
  Object.assign($("#notice"), { textContent: text, hidden: false });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("#notice").hidden = true), 6000);
}
