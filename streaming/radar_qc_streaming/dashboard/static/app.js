// Keeps the page up to date, and shows the view that the address names.

import { noticeAnswers, pendingCount } from "./actions.js";
import { get } from "./api.js";
import { fill, h, refill } from "./dom.js";
import { levelOf, needsAttention } from "./lists.js";
import { NetworkView } from "./network.js";
import { RadarView } from "./radar.js";
import { clock, plural, sentence } from "./words.js";

const POLL_MS = 1000;
const PATIENCE_MS = 15000;
const part = (id) => document.getElementById(id);
const networkView = new NetworkView();
let view = networkView;
let network = null;

function verdict({ radars, problem, fresh_letters }) {
  const troubled = radars.filter(needsAttention);
  if (problem) return ["critical", "The service is not ready"];
  if (troubled.length)
    return [
      levelOf(troubled[0]),
      `${troubled.length} of ${plural(radars.length, "radar")} need${troubled.length > 1 ? "" : "s"} attention`,
    ];
  if (fresh_letters) return ["warning", `${plural(fresh_letters, "file")} set aside in the last hour`];
  if (!radars.length) return ["notice", "Waiting for the first volume"];
  return ["good", radars.length > 1 ? `All ${radars.length} radars are in order` : "The radar is in order"];
}

function announce([level, text], banner) {
  part("verdict").className = level;
  refill(part("verdict"), text, String);
  document.title = `${text} · radar-qc`;
  part("banner").hidden = !banner;
  refill(part("banner"), banner, (words) => words);
}

function show() {
  announce(verdict(network), network.problem && sentence(network.problem));
  const total = (name, value) => h("span", h("b", String(value)), ` ${name}`);
  const queued = pendingCount() && total("of your actions queued", pendingCount());
  fill(part("totals"), queued, total("waiting", network.backlog), total("set aside", network.letter_count));
  fill(part("clock"), `${clock(network.now, true)} UTC`);
  view.update(network);
}

function route() {
  const radar = location.hash.match(/^#\/radar\/([\w.-]+)$/)?.[1];
  view = radar ? new RadarView(radar) : networkView;
  fill(part("view"), view.element);
  if (radar) scrollTo(0, 0);
  if (network) view.update(network);
}

async function poll() {
  try {
    const fresh = await get("network", { patience: PATIENCE_MS }).catch(() => null);
    document.body.classList.toggle("stale", !fresh);
    if (!fresh) {
      const since = network ? ` What you see is as of ${clock(network.now, true)} UTC.` : "";
      return announce(
        ["critical", "No contact with the service"],
        `The service does not answer. Check that it is running.${since}`,
      );
    }
    network = fresh;
    show();
    noticeAnswers(network.log);
  } finally {
    setTimeout(poll, POLL_MS);
  }
}

addEventListener("hashchange", route);
addEventListener("keydown", ({ key }) => key === "Escape" && view.escape?.());
route();
poll();
