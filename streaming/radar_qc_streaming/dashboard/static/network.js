// The network view: every radar, with trouble first.

import { sparkline } from "./charts.js";
import { card, h, refill } from "./dom.js";
import { letterList, levelOf, link, logList, needsAttention, troubleList } from "./lists.js";
import { REMOVED, swatch } from "./palette.js";
import { Thumbnails } from "./thumbnails.js";
import { duration, nameAndPlace, percent } from "./words.js";

const DENSITIES = [
  [3, "few"],
  [36, "some"],
  [Infinity, "many"],
];

/** The age of the last volume, on a meter whose middle is the usual interval. */
export function arrival({ age, interval, assumed }) {
  const bar = h(age > 1.5 * interval ? "i.overdue" : "i", {
    style: { width: percent(Math.min(age / (2 * interval), 1)) },
  });
  return [
    h("span", h("b", duration(age)), " ago"),
    h("span.meter.halved", bar),
    h("span.usual", assumed ? "pace unknown" : `every ${duration(interval)}`),
  ];
}

export function figures({ removed, latency, backlog, failures }) {
  const figure = (name, value, tone = "plain") => h(`div.${tone}`, h("dt", name), h("dd", value));
  return [
    figure("removed", [percent(removed.at(-1)), removed.length > 1 && sparkline(removed)]),
    figure("latency", duration(latency)),
    figure("backlog", String(backlog), backlog ? "plain" : "zero"),
    figure("failures", String(failures), failures ? "warning" : "zero"),
  ];
}

class Tile {
  constructor(radar, canvas) {
    const [name, place] = nameAndPlace(radar);
    Object.assign(this, { canvas, arrival: h("div.arrival"), figures: h("dl.figures"), troubles: h("div.troubles") });
    const heading = h("header", h("h3", name), h("small", place));
    this.element = h(
      "a",
      { href: link(radar), title: radar },
      h("div.body", canvas, h("div.facts", heading, this.arrival, this.figures), this.troubles),
    );
  }

  update(radar) {
    const { age, interval, assumed, removed, latency, backlog, failures } = radar;
    this.element.className = `tile ${levelOf(radar)}`;
    refill(this.arrival, { age: age < 90 ? age : 10 * Math.round(age / 10), interval, assumed }, arrival);
    refill(this.figures, { removed, latency, backlog, failures }, figures);
    refill(this.troubles, radar.troubles, troubleList);
  }
}

class Group {
  constructor(kind, ...tools) {
    this.heading = h("h2");
    this.grid = h("div.tiles");
    this.element = h(`section.group.${kind}`, h("header", this.heading, tools), this.grid);
  }

  /** Tiles that are in place stay there, so that they keep focus and a click is not lost. */
  show(title, elements) {
    this.heading.textContent = `${title} · ${elements.length}`;
    const wanted = new Set(elements);
    [...this.grid.children].filter((child) => !wanted.has(child)).forEach((child) => child.remove());
    elements.forEach(
      (element, at) =>
        this.grid.children[at] === element || this.grid.insertBefore(element, this.grid.children[at] ?? null),
    );
  }
}

export class NetworkView {
  #tiles = new Map();
  #thumbnails = new Thumbnails();

  constructor() {
    this.filter = h("input", {
      type: "search",
      placeholder: "Find a radar",
      ariaLabel: "Find a radar",
      oninput: () => this.update(this.network),
    });
    this.troubled = new Group("troubled");
    this.well = new Group(
      "well",
      h(
        "span.swatches",
        swatch("linear-gradient(90deg, #5775bb, #8bc795, #ed8e4d)", "kept"),
        swatch(REMOVED, "removed"),
      ),
      this.filter,
    );
    this.empty = h("p.empty", "No volume has come yet. Radars appear here as soon as they send one.");
    [this.letters, this.log] = [h("div.scroll"), h("div.scroll")];
    const aside = h("aside", card("Dead letters", this.letters), card("Operators' actions", this.log));
    this.element = h("div.network", h("div", this.empty, this.troubled.element, this.well.element), aside);
  }

  update(network) {
    const { radars } = (this.network = network);
    this.#keepTiles(radars);
    const found = radars.filter(({ name }) => name.toLowerCase().includes(this.filter.value.trim().toLowerCase()));
    const tiles = (some) => some.map(({ name }) => this.#tiles.get(name).element);
    this.troubled.show("Need attention", tiles(found.filter(needsAttention)));
    this.well.show("In order", tiles(found.filter((radar) => !needsAttention(radar))));
    this.troubled.element.hidden = !found.some(needsAttention);
    this.well.element.hidden = !radars.length;
    this.empty.hidden = radars.length > 0;
    this.element.dataset.density = DENSITIES.find(([most]) => radars.length <= most)[1];
    refill(this.letters, [network.letters, network.letter_count], (values) => letterList(...values));
    refill(this.log, network.log, logList);
    this.#thumbnails.refresh();
  }

  #keepTiles(radars) {
    const gone = new Map(this.#tiles);
    for (const radar of radars) {
      if (!gone.delete(radar.name)) this.#tiles.set(radar.name, new Tile(radar.name, this.#thumbnails.add(radar.name)));
      const tile = this.#tiles.get(radar.name);
      tile.update(radar);
      this.#thumbnails.want(tile.canvas, radar.latest);
    }
    for (const [name, tile] of gone) {
      this.#thumbnails.remove(tile.canvas);
      this.#tiles.delete(name);
    }
  }
}
