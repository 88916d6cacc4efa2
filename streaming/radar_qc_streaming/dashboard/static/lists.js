// Pieces that both views show: alerts, dead letters and the log of actions.

import { settle } from "./actions.js";
import { link } from "./address.js";
import { button, h } from "./dom.js";
import { dated, effectOf, nameAndPlace, sentence } from "./words.js";

export const levelOf = (radar) => radar.alerts[0]?.level ?? "good";
export const needsAttention = (radar) => ["critical", "warning"].includes(levelOf(radar));

const origin = (time, radar) => [dated(time), radar && [" · ", h("a", { href: link(radar) }, nameAndPlace(radar)[0])]];
const file = ({ name, cause, published, radar }) =>
  h("span.grow", h("b", name), h("span", sentence(cause)), h("small", origin(published, radar)));

export function alertList(alerts) {
  return alerts.map(({ level, what, advice }) => h(`p.alert.${level}`, h("b", what), h("span", advice)));
}

export function letterList(letters, total = letters.length) {
  if (!total) return h("p.muted", "Nothing has been set aside.");
  const buttons = (letter) => [
    letter.kept && button("Send again", () => settle(letter, "resend"), "small"),
    button("Dismiss", () => settle(letter, "dismiss"), "small"),
  ];
  const row = (letter) =>
    h("li", file(letter), letter.settling ? h("small", "Queued") : h("span.stack", buttons(letter)));
  const more = total > letters.length && h("p.muted", `And ${total - letters.length} more: see radar-qc dead-letters.`);
  return [h("ul.rows", letters.map(row)), more];
}

export function skipList(skips) {
  return h(
    "ul.rows",
    skips.map((skip) => h("li", file(skip))),
  );
}

/** `tools(entry)` gives an entry's buttons. */
export function logList(entries, tools = () => null) {
  if (!entries.length) return h("p.muted", "No operator has acted yet.");
  const row = (entry) => {
    const { radar, time, note, failed, fate } = entry;
    const effect = h(failed ? "span.warning" : "span", effectOf(entry), fate && h("span.pill.warning", fate));
    return h("li", h("span.grow", effect, note && h("q", note), h("small", origin(time, radar))), tools(entry));
  };
  return h("ul.rows", entries.map(row));
}
