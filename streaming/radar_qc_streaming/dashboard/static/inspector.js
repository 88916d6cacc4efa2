// Why the bin under the pointer was kept or removed. The verdict shows at once; the reasoning when the pointer rests.

import { get, latestOnly } from "./api.js";
import { button, card, fill, h } from "./dom.js";
import { bearing, locator } from "./polar.js";
import { NONE, number, percent, sentence, spaced } from "./words.js";

const REST_MS = 150;
const HINT = "Point at a bin to see why it was kept or removed. Click to hold it. Scroll to zoom, and drag to move.";

const pairs = (entries) =>
  h(
    "dl.pairs",
    entries.map(([name, value]) => h("div", h("dt", { title: name }, name), h("dd", value))),
  );
const signed = (value) => `${value < 0 ? "−" : "+"}${number(Math.abs(value), 1)}`;

function rule({ number: index, membership, probability, pulls }) {
  const strength = h("span.meter", h("i", { style: { width: percent(membership) } }));
  const moves = Object.entries(pulls).map(([feature, pull]) => `${spaced(feature)} ${signed(pull)}`);
  return h(
    "li",
    h("div", h("b", `Rule ${index}`), strength, `${percent(membership)} · says ${percent(probability)} rain`),
    h("small", { title: "What moves this rule's log-odds of rain most" }, moves.join(", ")),
  );
}

function reasoning({ values, rules, stages, features }) {
  const listed = (entries, write) =>
    pairs(Object.entries(entries).map(([name, value]) => [spaced(name), write(value)]));
  const part = (title, body) => [h("h3", title), body];
  return [
    part("Measured", listed(values, number)),
    rules.length && part("Rules that fired", h("ul.rules", rules.map(rule))),
    Object.keys(stages).length && part("Chance of rain after each network", listed(stages, percent)),
    Object.keys(features).length && part("Features, as the networks take them", listed(features, number)),
  ];
}

function breakdown(kinds) {
  const row = ({ label, colour, share }) =>
    h(
      "li",
      h("span", label),
      h("span.meter", h("i", { style: { width: percent(share, 1), background: colour } })),
      h("b", percent(share, 1)),
    );
  const part = (title, some) => some.length && [h("h3", title), h("ul.kinds", some.map(row))];
  return [
    part(
      "Kept in this sweep",
      kinds.filter((kind) => !kind.removed),
    ),
    part(
      "Removed",
      kinds.filter((kind) => kind.removed),
    ),
  ];
}

export class Inspector {
  place = null;
  #pinned = false;
  #verdict = h("div", h("p.muted", HINT));
  #reasons = h("div");
  element = card("Why", h("div.scroll", this.#verdict, this.#reasons));

  /** `source` is {palette, sweep, kinds, path(place)}, or null while there is no picture. */
  use(source) {
    const isNew = source?.sweep !== this.source?.sweep;
    this.source = source;
    if (isNew) this.#show();
  }

  point(place) {
    if (this.#pinned) return;
    this.place = place;
    this.#show();
  }

  pin(place, pinned = true) {
    this.place = place;
    this.#pinned = pinned;
    this.#show();
  }

  #show() {
    clearTimeout(this.timer);
    this.wanted = null;
    fill(this.#reasons);
    const bin = this.source && this.place ? locator(this.source.sweep)(this.place.east, this.place.north) : -1;
    if (bin < 0) {
      this.#pinned &&= !this.source;
      return fill(this.#verdict, h("p.muted", HINT), breakdown(this.source?.kinds ?? []));
    }
    const { sweep, path } = this.source;
    const azimuth = 360 * bearing(this.place.east, this.place.north);
    const middle = (Math.floor((azimuth / 360) * sweep.ray_at.length) + 0.5) * (360 / sweep.ray_at.length);
    const range_km = Math.max(sweep.first_km + (bin % sweep.gates) * sweep.spacing_km, 0);
    fill(this.#verdict, this.#stored(bin, `${number(azimuth, 1)}° · ${number(range_km, 1)} km`));
    if (!sweep.reason[bin]) return fill(this.#reasons, breakdown(this.source.kinds));
    this.wanted = path({ azimuth: middle, range_km });
    this.timer = setTimeout(() => this.#explain(this.wanted), REST_MS);
  }

  #stored(bin, where) {
    const { palette, sweep } = this.source;
    const [code, chance] = [sweep.reason[bin], sweep.probability[bin]];
    const dbz = (plane) => (plane?.[bin] ? number(palette.toDbz(plane[bin]), 1) : NONE);
    const rain = chance === palette.no_probability ? NONE : `${chance}%`;
    const tone = code >= palette.first_removed ? "removed" : code ? "kept" : "muted";
    return [
      h("p.where", where, this.#pinned && button("Let go", () => this.pin(null, false), "small")),
      h(`p.why.${tone}`, palette.reasons[code]?.words ?? "No echo."),
      h(
        "dl.figures",
        [
          ["dBZ before", dbz(sweep.before)],
          ["dBZ after", dbz(sweep.after)],
          ["rain", rain],
        ].map(([name, value]) => h("div", h("dt", name), h("dd", value))),
      ),
    ];
  }

  #explain = latestOnly(async (path) => {
    if (path !== this.wanted) return;
    const parts = await get(path).then(reasoning, (error) => h("p.muted", `${sentence(error.message)}.`));
    if (path === this.wanted) fill(this.#reasons, parts);
  });
}
