// Figures and times as people read them. All times are UTC.

export const NONE = "–";
export const clock = (time, seconds = false) => new Date(time).toISOString().slice(11, seconds ? 19 : 16);
export const dated = (time) => new Date(time).toISOString().slice(0, 19).replace("T", " ");
export const percent = (share, digits = 0) => (share == null ? NONE : `${(100 * share).toFixed(digits)}%`);
export const number = (value, digits = 2) => (value == null ? NONE : value.toFixed(digits));
export const count = (value) => value.toLocaleString("en", { notation: "compact" });
export const plural = (amount, noun) => `${amount} ${noun}${amount === 1 ? "" : "s"}`;
export const spaced = (name) => name.replaceAll("_", " ");
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function duration(seconds) {
  if (seconds == null) return NONE;
  const units = [
    [31557600, "yr"],
    [86400, "d"],
    [3600, "h"],
    [60, "min"],
  ];
  const [size, unit] = units.find(([size]) => seconds >= 1.5 * size) ?? [1, "s"];
  return `${Math.round(seconds / size)} ${unit}`;
}

/** "omkoi_17.80N_98.43E" is a name and a place. An operator's own name for a radar has no place. */
export function nameAndPlace(radar) {
  const [, name, latitude, longitude] = radar.match(/^(.*)_([\d.]+[NS])_([\d.]+[EW])$/) ?? [];
  return name ? [name, `${latitude} ${longitude}`] : [radar, ""];
}
