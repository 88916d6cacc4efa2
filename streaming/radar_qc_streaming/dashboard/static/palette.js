// From a plane's codes to colours. The kinds of removed echo have Okabe and Ito's colour-blind-safe hues.

import { get } from "./api.js";
import { h } from "./dom.js";

export const GROUND = "#0a0e13";
export const REMOVED = "#4a525d";
const KEPT = "#35597a";
const REASONS = {
  non_precipitation: "#e69f00",
  ground: "#d55e00",
  spoke: "#cc79a7",
  speckle: "#f0e442",
  out_of_limits: "#b0b0b0",
  obscured: "#ffffff",
  hail: "#56b4e9",
  restored: "#0072b2",
  filled_from_filtered: "#009e73",
  filled_from_above: "#009e73",
  filled_from_neighbours: "#009e73",
  unjudged: "#6b7480",
};
const PROBABILITY = ["#e66101", "#fdb863", "#f7f7f7", "#92c5de", "#2b83ca"];

const channels = (colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
const packed = (rgb) => new Uint32Array(Uint8ClampedArray.of(...rgb, 255).buffer)[0];
export const pixel = (colour) => packed(channels(colour));
const table = (colourOf) => Uint32Array.from({ length: 256 }, (_, code) => colourOf(code) ?? pixel(GROUND));
const reasonColour = (reason) => REASONS[reason.name] ?? KEPT;

function blend(stops, share) {
  const at = share * (stops.length - 1);
  const [low, high] = [Math.floor(at), Math.ceil(at)].map((stop) => channels(stops[stop]));
  return packed(low.map((value, channel) => value + (high[channel] - value) * (at % 1)));
}

function ramp(colours, ticks, unit) {
  const bar = h("i", { style: { background: `linear-gradient(90deg, ${colours.join()})` } });
  return h(
    "div.ramp",
    h(
      "div",
      bar,
      h(
        "div.ticks",
        ticks.map((tick) => h("span", h("span", String(tick)))),
      ),
    ),
    unit,
  );
}

export const swatch = (colour, ...label) => h("span.swatch", h("i", { style: { background: colour } }), label);

class Palette {
  constructor(legend) {
    Object.assign(this, legend);
    const reflectivity = table((code) => (code ? pixel(this.dbz.colours[code]) : null));
    this.tables = {
      before: reflectivity,
      after: reflectivity,
      ground: reflectivity,
      reason: table((code) => this.reasons[code] && pixel(reasonColour(this.reasons[code]))),
      probability: table((code) => (code <= 100 ? blend(PROBABILITY, code / 100) : null)),
    };
  }

  toDbz(code) {
    return code ? this.dbz.zero + this.dbz.step * code : null;
  }

  /** The kinds of echo in a sweep, each with its share of the bins, largest first. */
  kinds(sweep) {
    const bins = new Uint32Array(256);
    for (let bin = 0; bin < sweep.reason.length; bin++) bins[sweep.reason[bin]]++;
    const kinds = new Map();
    for (const [code, reason] of Object.entries(this.reasons).filter(([code]) => bins[code])) {
      const share = (kinds.get(reason.label)?.share ?? 0) + bins[code] / (sweep.reason.length - bins[0]);
      kinds.set(reason.label, {
        label: reason.label,
        colour: reasonColour(reason),
        removed: code >= this.first_removed,
        share,
      });
    }
    return [...kinds.values()].sort((a, b) => b.share - a.share);
  }

  /** The key to a plane's colours. */
  key(plane, kinds) {
    if (plane === "probability") return ramp(PROBABILITY, [0, 25, 50, 75, 100], "% rain");
    if (plane === "reason")
      return h(
        "div.swatches",
        kinds.map(({ colour, label }) => swatch(colour, label)),
      );
    const [low, high] = this.dbz.shown;
    const colours = this.dbz.colours.filter((_, code) => this.toDbz(code) >= low && this.toDbz(code) <= high && code);
    return ramp(
      colours,
      Array.from({ length: (high - low) / 5 + 1 }, (_, i) => (i % 2 ? "" : low + 5 * i)),
      "dBZ",
    );
  }
}

let loading = null;

export function loadPalette() {
  loading ??= get("legend").then((legend) => new Palette(legend));
  loading.catch(() => (loading = null));
  return loading;
}
