// What became of a mail, for each of its recipients.

import { may, withQuery } from "./api.js";
import { h } from "./dom.js";
import { time, words } from "./format.js";
import { badge, recipientsOf, toneOf } from "./parts.js";

/** @import { Recipient, Summary } from "./types.js" */

/** @type {Record<string, string>} */
const causes = {
  no_such_address: "The address does not exist.",
  mailbox_full: "The mailbox is full.",
  timed_out: "Their server could not be reached in time.",
  refused: "Their server refused the email, for its content or by its policy.",
  provider_suppressed: "The provider's own suppression list blocked it.",
  unclear: "Their server gave no clear cause.",
  bounce: "Not sent, because an earlier email showed that the address does not exist.",
  repeated_bounce: "Not sent, because earlier email kept bouncing.",
  complaint: "Not sent, because they marked an earlier email as spam.",
  unsubscribe: "Not sent, because they unsubscribed.",
  manual: "Not sent, because an operator suppressed the address.",
  not_allowed: "Not sent, because the project may only write to the addresses in recipients.allow.",
};

/** @param {Summary} mail */
const stateOf = (mail) => (mail.state === "pending" && Date.parse(mail.scheduled_at ?? "") > Date.now() ? "scheduled" : mail.state);

/** A recipient of whom nothing is known yet stands where the mail does. @param {Summary} mail @param {Recipient} recipient */
const outcomeOf = (mail, { status }) => (status === "pending" || status === "not_sent" ? stateOf(mail) : status);

/** @param {string} outcome */
const outcomeBadge = (outcome) => badge(outcome, outcome === "suppressed" ? "bad" : toneOf(outcome));

/**
 * The mail's outcome at a glance: that of the searched address, if there is one, and then the other recipients' if they differ.
 * @param {Summary} mail @param {string} searched
 */
export function outcomeSummary(mail, searched) {
  const groups = Map.groupBy(recipientsOf(mail, searched), (recipient) => outcomeOf(mail, recipient));
  const [first] = groups.keys();
  const mixed = groups.size > 1 && !mail.recipients.some(({ email }) => email === searched);
  return [
    mixed ? badge(mail.state === "delivered" && (groups.has("bounced") || groups.has("suppressed")) ? "delivered_in_part" : stateOf(mail), "warn") : outcomeBadge(first),
    mail.possible_duplicate && badge("possible_duplicate", "warn"),
    stateOf(mail) === "scheduled" && h("span", { class: "quiet small" }, " for ", time(mail.scheduled_at ?? "", "minute")),
    ...[...groups].map(([outcome, recipients]) => groups.size > 1 &&
      h("span", { class: "outcome quiet small" }, `${words(outcome)}: ${recipients.map(({ email }) => email).join(", ")}`)),
  ];
}

/** One recipient, with the cause of a failure. @param {Summary} mail @param {Recipient} recipient */
export function recipientEntry(mail, recipient) {
  const { email, field, status, bounce = "", suppressed_for: cause = "", detail } = recipient;
  const why = status === "bounced" ? causes[bounce] ?? words(bounce) : status === "suppressed" && (causes[cause] ?? "Not sent, because the address was suppressed.");
  const listed = status === "suppressed" ? cause !== "not_allowed" : ["no_such_address", "provider_suppressed"].includes(bounce);
  return h("div", {},
    h("p", { class: "row" },
      h("span", {}, field !== "to" && `${words(field)}: `, h("a", { href: withQuery("#/mail", { q: email }) }, email)),
      outcomeBadge(outcomeOf(mail, recipient))),
    why && h("p", { class: "quiet small" }, why, " ",
      listed && (may("admin") ? h("a", { href: withQuery("#/suppressions", { email, project: mail.project }) }, "See the suppression") : "An admin can lift the suppression.")),
    why && detail && h("p", { class: "quiet small" }, h("code", {}, detail)));
}
