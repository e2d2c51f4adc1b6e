// Who is looking and where, kept in the address so that a reload or a link comes back to it.

import { $, notify } from "./dom.js";

const LARGEST_UPLOAD = 20 * 1024 * 1024;

// `typeIn` is the thread, or "" for the channel, whose box takes the focus once it is on screen.
export const session = { screen: null, typeIn: null };

export function place() {
  const where = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  // A link to a message names nobody, and whoever follows it stays who they were.
  return { user: sessionStorage.getItem("user") ?? "", channel: "", thread: "", ...where };
}

export function address(changes) {
  return `#${new URLSearchParams(Object.entries({ ...place(), ...changes }).filter(([, value]) => value))}`;
}

export function go(changes) {
  const hash = address(changes);
  if (hash === location.hash) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = hash;
}

export function openThread(thread) {
  session.typeIn = thread;
  go({ thread });
}

// Gives the server's answer, or null after telling the person what went wrong.
export async function act(action, fields = {}) {
  const { user, channel } = session.screen;
  $("#notice").hidden = true;
  try {
    const body = JSON.stringify({ action, user, channel: channel.id, ...(await encoded(fields)) });
    const headers = { "Content-Type": "application/json" };
    const answer = await (await fetch("/sandbox/act", { method: "POST", headers, body })).json();
    if (!answer.error) return answer;
    notify(answer.error);
  } catch (error) {
    notify(error instanceof RangeError ? error.message : "The sandbox is not answering. Is it still running?");
  }
  return null;
}

// Lists of files, at any depth, become {name: base64}.
async function encoded(value) {
  if (Array.isArray(value) && value[0] instanceof File) {
    if (value.reduce((sum, file) => sum + file.size, 0) > LARGEST_UPLOAD) {
      throw new RangeError("The sandbox takes files of up to 20 MB.");
    }
    return Object.fromEntries(await Promise.all(value.map(async (file) => [file.name, await base64(file)])));
  }
  if (value?.constructor !== Object) return value;
  return Object.fromEntries(await Promise.all(Object.entries(value).map(async ([k, v]) => [k, await encoded(v)])));
}

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(new RangeError(`${file.name} could not be read.`));
    reader.readAsDataURL(file);
  });
}
