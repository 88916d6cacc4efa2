// Pieces that both views show: troubles, dead letters and the log of actions.

import { settle } from "./actions.js";
import { button, h } from "./dom.js";
import { dated, nameAndPlace, sentence } from "./words.js";

export const link = (radar) => `#/radar/${encodeURIComponent(radar)}`;
export const levelOf = (radar) => radar.troubles[0]?.level ?? "good";
export const needsAttention = (radar) => ["critical", "warning"].includes(levelOf(radar));

const origin = (time, radar) => [dated(time), radar && [" · ", h("a", { href: link(radar) }, nameAndPlace(radar)[0])]];

export function troubleList(troubles) {
  return troubles.map(({ level, what, advice }) => h(`p.trouble.${level}`, h("b", what), h("span", advice)));
}

export function letterList(letters, total = letters.length) {
  if (!total) return h("p.muted", "Nothing has been set aside.");
  const row = (letter) =>
    h(
      "li",
      h(
        "span.grow",
        h("b", letter.name),
        h("span", sentence(letter.cause)),
        h("small", origin(letter.published, letter.radar)),
      ),
      h(
        "span.stack",
        letter.kept && button("Send again", () => settle(letter, "resend"), "small"),
        button("Dismiss", () => settle(letter, "dismiss"), "small"),
      ),
    );
  const more = total > letters.length && h("p.muted", `And ${total - letters.length} more: see radar-qc dead-letters.`);
  return [h("ul.rows", letters.map(row)), more];
}

export function logList(entries) {
  if (!entries.length) return h("p.muted", "No operator has acted yet.");
  const row = ({ radar, time, effect, note, failed }) =>
    h(
      "li",
      h(
        "span.grow",
        h(failed ? "span.warning" : "span", failed && "Failed: ", sentence(effect)),
        note && h("q", note),
        h("small", origin(time, radar)),
      ),
    );
  return h("ul.rows", entries.map(row));
}
