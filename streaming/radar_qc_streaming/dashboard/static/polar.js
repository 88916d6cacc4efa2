// Which bin of a sweep lies where.

import { Viewport } from "./viewport.js";

const TURN = 2 * Math.PI;

const slant = (sweep) => 1 / Math.cos((sweep.elevation * Math.PI) / 180);
export const bearing = (east, north) => (Math.atan2(east, north) / TURN + 1) % 1; // in turns

export function reachKm(sweep) {
  return (sweep.first_km + (sweep.gates - 0.5) * sweep.spacing_km) / slant(sweep);
}

/** A function from km east and north to an index into the sweep's planes, or -1 where it has no bin. */
export function locator(sweep) {
  const { ray_at, gates, first_km, spacing_km } = sweep;
  const stretch = slant(sweep);
  return (east, north) => {
    const gate = Math.round((Math.sqrt(east * east + north * north) * stretch - first_km) / spacing_km);
    if (gate < 0 || gate >= gates) return -1;
    const ray = ray_at[Math.floor(bearing(east, north) * ray_at.length)];
    return ray < 0 ? -1 : ray * gates + gate;
  };
}

let last = {};

/** The bin under each pixel of a square picture. The last answer is kept, since before and after share it. */
export function binsOfPixels(sweep, view, size) {
  if (last.sweep === sweep && last.view === view && last.size === size) return last.bins;
  const bins = new Int32Array(size * size);
  const locate = locator(sweep);
  const step = view.km / size;
  const corner = new Viewport(view, size, size).place([0.5, 0.5]);
  for (let row = 0, at = 0; row < size; row++) {
    for (let column = 0; column < size; column++)
      bins[at++] = locate(corner.east + column * step, corner.north - row * step);
  }
  last = { sweep, view, size, bins };
  return bins;
}

/** Paint a square canvas with `colours[codes[bin]]`. What was not scanned stays clear. */
export function paint(canvas, sweep, view, codes, colours) {
  const bins = binsOfPixels(sweep, view, canvas.width);
  const image = new ImageData(canvas.width, canvas.width);
  const pixels = new Uint32Array(image.data.buffer);
  for (let at = 0; at < bins.length; at++) if (bins[at] >= 0) pixels[at] = colours[codes[bins[at]]];
  canvas.getContext("2d").putImageData(image, 0, 0);
}
