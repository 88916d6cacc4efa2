// Small charts over a radar's volumes. A series is {name, colour, values}, with null where a volume has no value.

import { h, svg } from "./dom.js";
import { swatch } from "./palette.js";

const FEWEST_SLOTS = 12;

/** The share of a chart's width that lies before a short history. */
export const emptyShare = (volumes) => `${100 * Math.max(1 - volumes.length / FEWEST_SLOTS, 0)}%`;

const known = (values) => values.filter((value) => value != null);
const plot = (...shapes) => svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, shapes);

/** The middle of a volume's place across the chart, and its width. A short history keeps to the right. */
function slot(index, values) {
  const width = 100 / Math.max(values.length, FEWEST_SLOTS);
  return [100 - width * (values.length - index - 0.5), width];
}

function frame(series, shapes, [low, high], write, summary) {
  const scale = h("div.scale", h("span", write(high)), h("span", write(low)));
  const key = series.map(({ name, colour, values }) =>
    swatch(colour, `${name} `, h("b", write(summary(known(values))))),
  );
  return h("div.chart", h("div.plot", scale, plot(shapes)), h("div.swatches", key));
}

function line({ colour, values }, [low, high]) {
  const points = values.map((value, index) => {
    if (value == null) return "";
    const point = `${slot(index, values)[0]},${100 - (100 * (value - low)) / (high - low)}`;
    return values[index - 1] == null ? `M${point}h0` : `L${point}`;
  });
  const end = points.findLast(Boolean)?.replace("L", "M");
  return [
    svg("path", { d: points.join(""), stroke: colour }),
    end && svg("path", { class: "end", d: `${end}h0`, stroke: colour }),
  ];
}

/** The axis spans at least `least`, and the key gives each series' last value. */
export function lines(series, least, write, empty) {
  const present = series.filter(({ values }) => known(values).length);
  if (!present.length) return h("p.muted", empty);
  const all = [...least, ...present.flatMap(({ values }) => known(values))];
  const range = [Math.min(...all), Math.max(...all)];
  return frame(
    present,
    present.map((one) => line(one, range)),
    range,
    write,
    (values) => values.at(-1),
  );
}

/** The key gives each series' total. */
export function stacks(series, write, empty) {
  if (!series.length) return h("p.muted", empty);
  const totals = series[0].values.map((_, index) => series.reduce((sum, { values }) => sum + (values[index] ?? 0), 0));
  const top = Math.max(...totals, 1);
  const bars = totals.map((_, index) => {
    const [middle, width] = slot(index, totals);
    let y = 100;
    return series.map(({ colour, values }) => {
      const height = (100 * (values[index] ?? 0)) / top;
      return svg("rect", { x: middle - 0.35 * width, width: 0.7 * width, y: (y -= height), height, fill: colour });
    });
  });
  return frame(series, bars, [0, top], write, (values) => values.reduce((a, b) => a + b, 0));
}

export function sparkline(shares) {
  return h("span.spark", plot(line({ colour: "currentColor", values: shares }, [0, 1])));
}
