// The providers, their quotas and their pauses.

import { call, get, may, path } from "./api.js";
import { ask, field } from "./dialog.js";
import { h } from "./dom.js";
import { count, time, words } from "./format.js";
import { badge, facts, heading, notice, refreshButton } from "./parts.js";

/** @import { Page, Pause, Place, Provider, Screen } from "./types.js" */

/** Held mail meets a fault that is still there within this many seconds of a resume. */
const repauseWithin = 5;

/** @param {Place} place @returns {Promise<Screen>} */
export async function view(place) {
  /** @type {Page<Provider>} */
  const providers = await get("/providers");
  place.reloadIn(repauseWithin);
  const title = "Providers";
  return { title, content: [
    heading(title, "While one is paused, its email goes to the other, or waits and spends no attempt.", refreshButton(place)),
    h("div", { class: "tiles" }, providers.data.map((provider) => tile(place, provider))),
  ] };
}

/** @param {Place} place @param {Provider} provider */
function tile(place, provider) {
  const { name, pauses, daily_quota: quota, sent_last_24_hours: sent, quota_read_at: readAt } = provider;
  const state = provider.paused ? badge("paused", "bad") : pauses.length ? badge("partly_paused", "warn") : badge("sending", "good");
  const usage = [
    `${count(sent)} of ${count(quota)}`,
    readAt && h("span", { class: "quiet" }, ", as of ", time(readAt, "clock")),
    h("progress", { value: sent, max: quota, "aria-label": "Quota used" }),
  ];
  return h("section", { class: "card" },
    h("div", { class: "row" }, h("h2", {}, words(name)), state),
    pauses.map(pauseNotice),
    facts([
      ["Service", [provider.kind.toUpperCase(), provider.region && `, ${provider.region}`]],
      ["Rate", `${count(provider.rate)} recipients a second`],
      ["Last 24 hours", quota ? usage : "No limit"],
      ["Deliveries", provider.delivery_observed ? "Reported" : "Not reported, so accepted is the last state"],
    ]),
    may("admin") && h("div", { class: "controls" }, pauses.length > 0 && resumeButton(place, provider), pauseButton(place, provider)));
}

/** @param {Pause} pause */
const pauseNotice = (pause) =>
  notice("warn", h("span", { class: "pause" },
    h("strong", {}, pause.sender ? `Email from ${pause.sender}` : words(`${pause.lane ?? "all"} email`), " paused since ", time(pause.since, "minute")),
    h("span", {}, `${pause.problem} ${pause.remedy}`.split("`").map((text, i) => (i % 2 ? h("code", {}, text) : text))),
    pause.automatic && h("span", {}, "It resumes by itself once that is mended."),
    pause.detail && h("span", { class: "quiet small" }, pause.automatic ? "Last error: " : "Notes:\n", pause.detail)));

/** @param {Place} place @param {Provider} provider */
function pauseButton(place, { name, pauses }) {
  const already = pauses.some((pause) => !pause.automatic);
  const verb = already ? "Add a note" : "Pause";
  return h("button", { name: "pause", "data-focus": `pause ${name}`, click() {
    const note = h("input", { name: "note", maxlength: 200, autocomplete: "off", required: already });
    ask(place, {
      title: already ? `Add to the ${name} provider's notes` : `Pause the ${name} provider?`,
      verb,
      body: [
        !already && notice("warn", "Login codes stop too. With no other provider, they expire within minutes."),
        field(`Why, for whoever looks next${already ? "" : " (optional)"}`, note),
      ],
      act: () => call("POST", path`/providers/${name}/pause`, { note: note.value }).then(() => (already ? "Noted." : "Paused.")),
    });
  } }, verb);
}

/** @param {Place} place @param {Provider} provider */
const resumeButton = (place, { name, pauses }) =>
  h("button", { name: "resume", class: "primary", "data-focus": `resume ${name}`, click: () => ask(place, {
    title: `Resume the ${name} provider?`,
    verb: "Resume",
    body: h("p", { class: "quiet" }, "Every pause on it is lifted, and the email that waits is tried at once."),
    async act(progress) {
      await call("POST", path`/providers/${name}/resume`);
      if (!pauses.some((pause) => pause.automatic)) return "Resumed.";
      progress("Checking…");
      await watchForRepause(name);
      return "Resumed. If the fault is still there, the next email pauses it again.";
    },
  }) }, "Resume");

/** A resume succeeds whether or not the fault is gone, so this fails if the pause comes back. @param {string} name */
async function watchForRepause(name) {
  for (let second = 0; second < repauseWithin; second++) {
    await new Promise((wake) => setTimeout(wake, 1000));
    /** @type {Page<Provider>} */
    const { data } = await get("/providers");
    const pause = data.find((provider) => provider.name === name)?.pauses[0];
    if (pause) throw new Error(`it has paused again. ${pause.problem}`);
  }
}
