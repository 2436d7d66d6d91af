// Resending and dismissing, for the list of dead letters and for one mail's page.

import { call, may, path } from "./api.js";
import { ask, field } from "./dialog.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { notice, subjectOf, twoLines } from "./parts.js";

/** @import { Place, Summary } from "./types.js" */

/**
 * Resends only if the mail is still as the operator saw it.
 * @param {Summary} mail @param {string} [to] @returns {Promise<{duplicate: boolean, suppressed: number}>}
 */
export const resend = (mail, to) => call("POST", path`/emails/${mail.id}/resend`, { if_state: mail.state, if_dead_letter: mail.dead_letter, to });

/** @param {Summary} mail */
export const dismiss = (mail) => call("POST", path`/emails/${mail.id}/dismiss`);

/** @param {Summary} mail */
const named = (mail) => twoLines(h("strong", {}, subjectOf(mail)), `To ${[...mail.to, ...mail.cc, ...mail.bcc].join(", ")}`);

/** @param {Place} place @param {Summary} mail */
export const recoveryButtons = (place, mail) =>
  (may("send") ? [mail.resendable && resendButton(place, mail), mail.dead_letter && dismissButton(place, mail)] : []);

/** @param {Place} place @param {Summary} mail */
function resendButton(place, mail) {
  return h("button", { name: "resend", click() {
    const to = h("input", { name: "to", inputmode: "email", autocomplete: "off", spellcheck: "false", placeholder: mail.to[0] ?? "" });
    ask(place, {
      title: "Resend this email?",
      verb: "Resend",
      body: [
        named(mail),
        h("p", { class: "quiet" }, "One new email goes out, with the same content and a fresh deadline."),
        !mail.safe_to_resend && notice("warn", `This email is ${mail.state}, so the recipient may get it twice.`),
        field("Corrected address, in place of every recipient (optional)", to),
      ],
      async act() {
        const { duplicate, suppressed } = await resend(mail, to.value.trim());
        if (duplicate) return "It had already been resent. Nothing more was sent.";
        return suppressed ? `Resent, except to ${counted(suppressed, "suppressed recipient")}.` : "Resent.";
      },
    });
  } }, "Resend");
}

/** @param {Place} place @param {Summary} mail */
function dismissButton(place, mail) {
  return h("button", { name: "dismiss", click: () => ask(place, {
    title: "Dismiss this email?",
    verb: "Dismiss",
    body: [named(mail), h("p", { class: "quiet" }, "It leaves the dead letters unsent, and no longer counts towards their alarm.")],
    act: () => dismiss(mail).then(() => "Dismissed."),
  }) }, "Dismiss");
}
