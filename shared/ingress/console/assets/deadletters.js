// The mail that awaits a decision.

import { explain, get, may, Refusal, refusedWith } from "./api.js";
import { readBacklog, readOn, sizeOf } from "./backlog.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { count, counted, time } from "./format.js";
import { badge, choices, empty, heading, mailCell, notice, pagedTable, refreshButton, twoLines } from "./parts.js";
import { dismiss, recoveryButtons, resend } from "./recover.js";

/** @import { Backlog } from "./backlog.js" */
/** @import { Page, Place, Screen, Summary } from "./types.js" */

/** @param {Place} place @returns {Promise<Screen>} */
export async function view(place) {
  const state = place.query.get("state") ?? "";
  /** @type {(cursor?: string) => Promise<Page<Summary>>} */
  const load = (cursor) => get("/dead-letters", { state, cursor, limit: "50" });
  const page = await load();
  const backlog = page.next ? await readBacklog(state) : { state, mails: page.data };
  const title = "Dead letters";
  return { title, content: [
    heading(title, [backlog.mails.length > 0 && `${sizeOf(backlog)} to decide on. `, "This email ended without proof of sending."],
      choices(place, "state", [["", "All"], ["dead", "Dead"], ["expired", "Expired"], ["unknown", "Unknown"]]), refreshButton(place),
      may("send") && backlog.mails.length > 0 && [dismissAllButton(place, backlog), resendAllButton(place, backlog)]),
    page.warning && notice("warn", page.warning),
    await pagedTable([
      { name: "Email", kind: "wide", cell: mailCell },
      { name: "State", cell: (mail) => badge(mail.state) },
      { name: "Reason", kind: "wide", cell: (mail) => h("div", { class: "reason quiet small", title: mail.reason }, mail.reason) },
      { name: "Enqueued", cell: (mail) => twoLines(time(mail.created_at, "minute"), mail.type) },
      { name: "Actions", kind: "actions", cell: (mail) => recoveryButtons(place, mail) },
    ], page, load, empty(`No ${state && state + " email among the "}dead letters`, "Nothing here needs you.")),
  ] };
}

/** @param {Summary[]} mails @param {Backlog} backlog */
const howMany = (mails, { next }) => counted(mails.length, "email") + (next ? ", and all that are not counted yet" : "");

/** @param {Place} place @param {Backlog} backlog */
function resendAllButton(place, backlog) {
  /** @param {Summary} mail */
  const safe = (mail) => mail.safe_to_resend;
  const chosen = backlog.mails.filter(safe);
  const leftOut = backlog.mails.length - chosen.length;
  return (chosen.length > 0 || !!backlog.next) && h("button", { name: "resend-all", class: "primary", click: () => ask(place, {
    title: `Resend ${howMany(chosen, backlog)}?`,
    verb: "Resend",
    body: h("p", { class: "quiet" }, "Each goes out once, with a fresh deadline.",
      leftOut > 0 && ` Left out: ${count(leftOut)} that cannot be resent, such as login codes, or that may have been delivered.`),
    act: onEach(backlog, safe, "Resent", async (mail) => ((await resend(mail)).duplicate ? "already resent" : "")),
  }) }, "Resend all");
}

/** @param {Place} place @param {Backlog} backlog */
const dismissAllButton = (place, backlog) =>
  h("button", { name: "dismiss-all", click: () => ask(place, {
    title: `Dismiss ${howMany(backlog.mails, backlog)}?`,
    verb: "Dismiss",
    body: h("p", { class: "quiet" }, "They leave the dead letters unsent, and do not return to this list."),
    act: onEach(backlog, () => true, "Dismissed", (mail) => dismiss(mail).then(() => "")),
  }) }, "Dismiss all");

/** Why one mail was skipped, by the API's code. @type {Record<string, string>} */
const skipReasons = {
  not_dead_letter: "no longer among the dead letters",
  state_changed: "no longer in the state shown",
  recipients_suppressed: "to a suppressed address",
  content_gone: "whose content is no longer kept",
};

/**
 * Acts on the chosen mail, longest waiting first, and accounts for all of it.
 * @param {Backlog} backlog @param {(mail: Summary) => boolean} choose @param {string} done the verb's past tense
 * @param {(mail: Summary) => Promise<string>} act returns why it changed nothing, if so
 * @returns {import("./dialog.js").Question["act"]}
 */
const onEach = (backlog, choose, done, act) => async (progress, closed) => {
  progress("Reading the list…");
  const mails = (await readOn(backlog, () => !closed.aborted)).mails.filter(choose).reverse();
  /** How many mails were skipped for each reason, and under "" how many were not. @type {Record<string, number>} */
  const tally = { "": 0 };
  const account = () => Object.entries(tally)
    .map(([why, n]) => (why ? `Skipped ${count(n)} ${why}.` : `${done} ${count(n)} of ${count(mails.length)}.`)).join(" ");
  for (const [i, mail] of mails.entries()) {
    if (closed.aborted) return `Stopped. ${account()}`;
    progress(`${count(i + 1)} of ${count(mails.length)}…`);
    const why = await act(mail).catch((error) => {
      // Only these refusals concern just the one mail.
      if (error instanceof Refusal && refusedWith(error, 404, 409, 410)) return skipReasons[error.code] ?? "no longer available";
      throw new Error(`${account()} ${explain(error)}`);
    });
    tally[why] = (tally[why] ?? 0) + 1;
  }
  return account();
};
