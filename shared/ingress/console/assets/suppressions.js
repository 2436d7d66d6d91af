// The addresses that mail does not go to.

import { call, explain, get, Refusal, withQuery } from "./api.js";
import { ask, field } from "./dialog.js";
import { h } from "./dom.js";
import { time, words } from "./format.js";
import { badge, empty, heading, notice, pagedTable } from "./parts.js";

/** @import { Page, Place, Screen, Suppression } from "./types.js" */

/** @type {(cursor?: string) => Promise<Page<Suppression>>} */
const load = (cursor) => get("/suppressions", { cursor });

/** @param {Place} place @returns {Promise<Screen>} */
export async function view(place) {
  const email = place.query.get("email") ?? "";
  const { entry, typo } = email ? await lookUp(email) : {};
  const found = entry && { data: entry.stops === "nothing" ? [] : [entry], has_more: false };
  const title = "Suppressions";
  return { title, content: [
    heading(title, "Addresses that bounced, complained or unsubscribed. A look-up also asks SES about its own list.",
      lookUpForm(place, email, !!typo), addButton(place)),
    typo && h("p", { id: "typo", class: "problem", role: "alert" }, typo),
    entry?.warning && notice("warn", explain(entry.warning)),
    await pagedTable([
      { name: "Address", kind: "wide", cell: (entry) => h("a", { href: withQuery("#/mail", { q: entry.email }), "data-focus": entry.email }, entry.email) },
      { name: "Stops", cell: stops },
      { name: "Why", cell: causes },
      { name: "Actions", kind: "actions", cell: (entry) => liftButton(place, entry.email) },
    ], found ?? await load(), load, nothingFor(entry)),
    entry && h("p", {}, h("a", { href: "#/suppressions" }, "Show the whole list")),
  ] };
}

/** @param {string} email @returns {Promise<{entry?: Suppression, typo?: string}>} */
async function lookUp(email) {
  try {
    return { entry: await get("/suppressions/entry", { email, check_providers: "true" }) };
  } catch (error) {
    if (error instanceof Refusal && error.code === "not_suppressed") return { entry: { email, stops: "nothing", causes: {} } };
    if (error instanceof Refusal && error.problem.field === "email") return { typo: explain(error) };
    throw error;
  }
}

/** @param {Suppression} [entry] */
function nothingFor(entry) {
  if (!entry) return empty("No address is suppressed", "Hard bounces and complaints appear here.");
  return entry.warning ? empty("Not on this list", "The notice above says what else may block it.") : empty("Not suppressed", `Email to ${entry.email} is sent as usual.`);
}

/** Which mail SES's list stops is up to each configuration set. @param {Suppression} entry */
const stops = (entry) =>
  (entry.stops === "all" ? badge("all email", "bad") : badge(entry.at_providers ? "bulk email at least" : "bulk only", "warn"));

/** @param {Suppression} entry */
const causes = (entry) => [
  ...Object.entries(entry.causes).map(([cause, since]) => h("div", {}, `${words(cause)}, `, time(since, "minute"))),
  ...(entry.at_providers ?? []).map(({ provider, cause, since }) => h("div", {}, `On SES's own list (${provider}): ${cause}, `, time(since, "minute"))),
];

/** @param {Place} place @param {string} email @param {boolean} mistyped */
function lookUpForm(place, email, mistyped) {
  const input = h("input", {
    type: "search", inputmode: "email", value: email, placeholder: "Look up an address", "aria-label": "Look up an address", "data-focus": "email",
    spellcheck: "false", autocapitalize: "off", "aria-invalid": mistyped && "true", "aria-describedby": mistyped && "typo",
  });
  return h("form", { submit(/** @type {Event} */ event) {
    event.preventDefault();
    if (input.value.trim() === email) place.reload();
    else location.hash = withQuery("#/suppressions", { email: input.value.trim() });
  } }, input);
}

/** @param {Place} place */
function addButton(place) {
  return h("button", { name: "suppress", class: "primary", "data-focus": "suppress", click() {
    const email = h("input", { name: "email", inputmode: "email", required: true, autocomplete: "off", spellcheck: "false" });
    const cause = h("select", {}, h("option", { value: "manual" }, "All email, login codes included"), h("option", { value: "unsubscribe" }, "Bulk email only"));
    ask(place, {
      title: "Suppress an address",
      verb: "Suppress",
      body: [field("Address", email), field("What to stop", cause)],
      act: () => call("POST", "/suppressions", { email: email.value, cause: cause.value }).then(() => "Suppressed."),
    });
  } }, "Suppress an address");
}

/** @param {Place} place @param {string} email */
const liftButton = (place, email) =>
  h("button", { name: "lift", click: () => ask(place, {
    title: "Lift this suppression?",
    verb: "Lift",
    body: h("p", { class: "quiet" }, `Email will go to ${email} again, and SES's own entry is cleared. More bounces or complaints harm your reputation.`),
    act: () => call("DELETE", withQuery("/suppressions/entry", { email })).then(() => "Lifted."),
  }) }, "Lift");
