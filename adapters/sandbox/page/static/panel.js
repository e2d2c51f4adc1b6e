// The side panel: the skill files on disk, and the catalog that the last turn was given.

import { $, draw, el, write } from "./dom.js";
import { session } from "./session.js";

const NOT_ASKED = "Skillbook has had no question here since it last started. Ask one to see its catalog.";

let reading = false;
let stale = false;

// One read at a time: each one goes to the disk, and a busy thread changes the screen many times a second.
export async function refreshPanel() {
  stale = !$("#panel").hidden;
  if (reading) return;
  reading = true;
  while (stale) {
    stale = false;
    await read().catch(() => write($("#folder"), "The files could not be read."));
  }
  reading = false;
}

async function read() {
  const { user, channel } = session.screen;
  const answer = await fetch(`/sandbox/panel?${new URLSearchParams({ user, channel: channel.id })}`);
  const { folder, files, more, catalog } = await answer.json();
  const open = new Set([...$("#files").querySelectorAll("[open] summary")].map((summary) => summary.textContent));
  write($("#folder"), folder);
  draw($("#files"), files.length ? files : [null], (file) =>
    file
      ? el("details", { open: open.has(file.path) }, el("summary", {}, file.path), el("pre", {}, file.text))
      : el("p", { className: "empty" }, "No skills here yet."),
  );
  write($("#more-files"), more ? `And ${more.toLocaleString()} more.` : "");
  write($("#catalog"), catalog === "" ? "Empty: that turn had no skills to read." : (catalog ?? NOT_ASKED));
}
