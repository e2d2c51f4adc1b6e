// The side panel: the skill files on disk, and the catalog that the last turn was given.

import { $, draw, el, write } from "./dom.js";
import { session } from "./session.js";

let latest = 0;

export async function refreshPanel() {
  if ($("#panel").hidden) return;
  const { user, channel } = session.screen;
  const request = ++latest;
  const answer = await fetch(`/sandbox/panel?${new URLSearchParams({ user, channel: channel.id })}`).catch(() => null);
  if (!answer?.ok) return write($("#folder"), "The files could not be read. See the log.");
  const { folder, files, catalog } = await answer.json();
  if (request !== latest) return;
  const open = new Set([...$("#files").querySelectorAll("[open] summary")].map((summary) => summary.textContent));
  write($("#folder"), folder);
  draw($("#files"), files.length ? files : [null], (file) =>
    file
      ? el("details", { open: open.has(file.path) }, el("summary", {}, file.path), el("pre", {}, file.text))
      : el("p", { className: "empty" }, "No skills here yet."),
  );
  write($("#catalog"), catalog || "Nothing yet. Ask Skillbook something here.");
}
