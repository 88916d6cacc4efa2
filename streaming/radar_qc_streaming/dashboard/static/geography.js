// Coasts, borders, lakes and towns. radar_qc/geography/natural_earth.py describes the file.

import { once } from "./api.js";
import { wrapped } from "./earth.js";

const STROKES = { lakes: "#7fb2d966", coasts: "#9cc3e0b0", borders: "#d9cdb88c" };
const CASING = "#0a0e1399"; // which shows a line over bright echo
const LEAST_STEP = 2; // pixels between the points of a line
const TOWN_AREA = 22000; // square pixels for each town that is named

/** Lines as {kind, points}, with latitude and longitude in turn, and towns as {name, position}, largest first. */
export const loadGeography = once(async () => {
  const file = await (await fetch("static/natural_earth.json")).json();
  const line = (kind, steps) => {
    const points = new Float32Array(steps.length);
    for (let at = 0, latitude = 0, longitude = 0; at < steps.length; at += 2) {
      points[at] = (latitude += steps[at + 1]) / file.per_degree;
      points[at + 1] = (longitude += steps[at]) / file.per_degree;
    }
    return boxed(kind, points);
  };
  return {
    lines: Object.keys(STROKES).flatMap((kind) => file[kind].map((steps) => line(kind, steps))),
    towns: file.towns.map(([name, longitude, latitude]) => ({ name, position: [latitude, longitude] })),
  };
});

/** With the middle and half the extent of each of its two coordinates. */
function boxed(kind, points) {
  const [low, high] = [points.slice(0, 2), points.slice(0, 2)];
  for (let at = 2; at < points.length; at++) {
    low[at & 1] = Math.min(low[at & 1], points[at]);
    high[at & 1] = Math.max(high[at & 1], points[at]);
  }
  return {
    kind,
    points,
    middle: low.map((one, i) => (one + high[i]) / 2),
    half: low.map((one, i) => (high[i] - one) / 2),
  };
}

/** What lies within so many degrees of a position. */
export function near({ lines, towns }, [latitude, longitude], degrees) {
  const across = degrees / Math.cos((Math.min(Math.abs(latitude) + degrees, 89) * Math.PI) / 180);
  const reaches = (middle, half = [0, 0]) =>
    Math.abs(middle[0] - latitude) < half[0] + degrees &&
    Math.abs(wrapped(middle[1] - longitude, 360)) < half[1] + across;
  return {
    lines: lines.filter(({ middle, half }) => reaches(middle, half)),
    towns: towns.filter(({ position }) => reaches(position)),
  };
}

/** Geography on one projection's plane. */
export class Basemap {
  constructor({ lines, towns }, projection) {
    this.lines = lines.map(({ kind, points }) => {
      const places = new Float32Array(points.length);
      for (let at = 0; at < points.length; at += 2) {
        const { east, north } = projection.place([points[at], points[at + 1]]);
        places[at] = east;
        places[at + 1] = north;
      }
      return boxed(kind, places);
    });
    this.towns = towns.map(({ name, position }) => ({ name, place: projection.place(position) }));
  }

  /** `taken` are the boxes, as [x, y, width, height], that no town's name may cover. */
  draw(context, viewport, taken = []) {
    for (const [kind, stroke] of Object.entries(STROKES)) {
      context.beginPath();
      for (const line of this.lines) if (line.kind === kind) trace(context, line, viewport);
      Object.assign(context, { strokeStyle: CASING, lineWidth: 2.5, lineJoin: "bevel" }).stroke();
      Object.assign(context, { strokeStyle: stroke, lineWidth: 1 }).stroke();
    }
    this.#nameTowns(context, viewport, [...taken]);
  }

  #nameTowns(context, viewport, taken) {
    let room = (viewport.width * viewport.height) / TOWN_AREA;
    for (const { name, place } of this.towns) {
      const [x, y] = viewport.pixel(place);
      const box = [x - 8, y - 14, 6 * name.length + 24, 28];
      if (!viewport.holds([x, y]) || x + box[2] > viewport.width || taken.some((one) => overlap(box, one))) continue;
      write(context, `• ${name}`, x - 2, y, "left");
      taken.push(box);
      if (--room <= 0) return;
    }
  }
}

function trace(context, { points, middle, half }, viewport) {
  const { scale, width, height } = viewport;
  const [x, y] = viewport.pixel({ east: middle[0], north: middle[1] });
  const [across, up] = [half[0] * scale, half[1] * scale];
  if (x + across < 0 || x - across > width || y + up < 0 || y - up > height || across + up < LEAST_STEP / 2) return;
  for (let at = 0, lastX = Infinity, lastY = Infinity; at < points.length; at += 2) {
    const nextX = x + (points[at] - middle[0]) * scale;
    const nextY = y - (points[at + 1] - middle[1]) * scale;
    if (Math.abs(nextX - lastX) + Math.abs(nextY - lastY) < LEAST_STEP && at < points.length - 2) continue;
    context[at ? "lineTo" : "moveTo"]((lastX = nextX), (lastY = nextY));
  }
}

export const overlap = ([x, y, width, height], other) =>
  x < other[0] + other[2] && other[0] < x + width && y < other[1] + other[3] && other[1] < y + height;

/** Small text that can be read over any echo. */
export function write(context, text, x, y, textAlign = "center") {
  const style = { font: "10.5px Inter, system-ui, sans-serif", fillStyle: "#d5dde7", strokeStyle: "#0a0e13d0" };
  Object.assign(context, style, { textAlign, textBaseline: "middle", lineWidth: 3, lineJoin: "round" });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}
