// What an operator can do. Each action is confirmed, queued, and announced when the service has answered.

import { post } from "./api.js";
import { ask, h, toast } from "./dom.js";
import { dated, nameAndPlace, sentence } from "./words.js";

const HOUR_MS = 3600e3;
const awaited = new Map(); // by id: what to do with the log's entry

export const pendingCount = () => awaited.size;

/** Announce the entries of the log that answer this page's own requests. */
export function noticeAnswers(log) {
  for (const entry of log.filter(({ id }) => awaited.has(id))) {
    toast(entry.failed ? `Failed: ${entry.effect}` : sentence(entry.effect), entry.failed);
    if (!entry.failed) awaited.get(entry.id)();
    awaited.delete(entry.id);
  }
}

/** `how` is "resend" or "dismiss". */
export async function settle(letter, how) {
  try {
    awaited.set((await post(`dead-letters/${letter.id}/${how}`, {})).id, () => {});
  } catch (error) {
    toast(sentence(error.message), true);
  }
}

function choice(name, legend, options) {
  const radio = ([value, text]) => h("label", h("input", { type: "radio", name, value, required: true }), text);
  return h("fieldset", h("legend", legend), Object.entries(options).map(radio));
}

function select(name, label, options) {
  return h(
    "label",
    label,
    h(
      "select",
      { name },
      Object.entries(options).map(([value, text]) => h("option", { value }, text)),
    ),
  );
}

/** It cannot lie in the future, where a slip of the hand would teach rain as dry. */
function moment(name, label, time) {
  const [value, max] = [time, Math.max(time, Date.now())].map((one) => new Date(one).toISOString().slice(0, 19));
  return h("label", label, h("input", { name, type: "datetime-local", step: 1, required: true, value, max }));
}

export class Actions {
  /** `onlearned()` follows an action that has changed the model or the map. */
  constructor(radar, onlearned) {
    Object.assign(this, { radar, onlearned });
  }

  region(region, { time }, { elevation }) {
    const fields = [
      choice("kind", "The echo inside it is", { rain: "Rain", other: "Not rain" }),
      select("sweeps", "On", { one: `this sweep, ${elevation.toFixed(1)}°`, all: "every sweep" }),
      select("hours", "In", { 0: "this volume", 1: "this volume and the next hour's" }),
    ];
    const label = ({ kind, sweeps, hours }) => ({
      action: "label",
      start: time,
      end: Number(hours) ? new Date(Date.parse(time) + hours * HOUR_MS) : time,
      rain: kind === "rain",
      region,
      elevation: sweeps === "one" ? elevation : null,
    });
    return this.#order(
      "Label this region",
      `The model learns it from the volume of ${dated(time)} UTC.`,
      "Teach",
      label,
      fields,
    );
  }

  dryPeriod({ time, end }) {
    const text = "All echo in this period is taught as not rain. Be sure that it was dry over the radar's whole range.";
    const label = (period) => {
      const [start, end] = [period.start, period.end].map((typed) => new Date(`${typed}Z`));
      if (end < start) throw new Error("The period ends before it starts.");
      return { action: "label", start, end, rain: false };
    };
    const fields = [
      moment("start", "From (UTC)", Date.parse(time)),
      moment("end", "To (UTC)", Math.max(Date.parse(time), Date.parse(end))),
    ];
    return this.#order("Declare a period dry", text, "Teach", label, fields);
  }

  freeze(on) {
    const text = on
      ? "The model and the ground map stop learning. Cleaning goes on."
      : "The model and the ground map learn again.";
    return this.#order(on ? "Freeze learning" : "Resume learning", text, on ? "Freeze" : "Resume", () => ({
      action: "freeze",
      on,
    }));
  }

  bypass(on) {
    const text = on ? "Volumes go out unjudged, with all their echo." : "Volumes are cleaned again.";
    return this.#order(on ? "Bypass cleaning" : "Resume cleaning", text, on ? "Bypass" : "Resume", () => ({
      action: "bypass",
      on,
    }));
  }

  rollback(version) {
    const text = "The model and the ground map return to that version. What has been published stays as it is.";
    return this.#order(`Roll back to version ${version}`, text, "Roll back", () => ({ action: "rollback", version }));
  }

  resetMap() {
    const text = "The ground map is learned anew. Do this when the radar's hardware or clutter filter has changed.";
    return this.#order("Reset the ground map", text, "Reset", () => ({ action: "resetmap" }));
  }

  #order(title, text, verb, actionOf, fields = []) {
    const note = h(
      "label",
      "Note",
      h("input", { name: "note", maxLength: 2000, placeholder: "Who, and why", autocomplete: "off" }),
    );
    const submit = async (values) => {
      const action = actionOf(values);
      const { id } = await post("orders", { radar: this.radar, action, note: values.note });
      awaited.set(id, () => "on" in action || this.onlearned());
    };
    return ask({ title: `${title}: ${nameAndPlace(this.radar)[0]}`, text, fields: [fields, note], verb, submit });
  }
}
