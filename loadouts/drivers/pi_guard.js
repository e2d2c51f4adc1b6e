// A pi extension that holds a turn to its loadout. Other extensions can add skills in spite of --no-skills,
// and pi says nothing when it passes over a --skill.
import { readFileSync } from "node:fs";

const escape = (text) =>
  text.replace(/[&<>"']/g, (mark) => `&${{ "&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos" }[mark]};`);

export default function (pi) {
  const wanted = JSON.parse(readFileSync(process.env.LOADOUT_FILE, "utf8"));
  pi.on("before_agent_start", ({ systemPrompt, systemPromptOptions }) => {
    const loaded = new Set(systemPromptOptions.skills.map((skill) => String(skill.name)));
    const missing = wanted.filter((name) => !loaded.has(name));
    if (missing.length) {
      console.error(`pi did not load these skills: ${missing.join(", ")}. Check their headers.`);
      process.exit(1);
    }
    const names = new Set(wanted.map(escape));
    const entry = /^ *<skill>\n *<name>(.*)<\/name>[^]*?<\/skill>\n/gm;
    return { systemPrompt: systemPrompt.replace(entry, (text, name) => (names.has(name) ? text : "")) };
  });
}
