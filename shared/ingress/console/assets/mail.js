// One mail: where it stands, how it got there, and what it says.

import { get, path, session, withQuery } from "./api.js";
import { h } from "./dom.js";
import { between, size, time, words } from "./format.js";
import { outcomeSummary, recipientEntry } from "./outcome.js";
import { card, facts, heading, mailLink, notice, recipientsOf, refreshButton, subjectOf, toneOf } from "./parts.js";
import { mailFrame } from "./preview.js";
import { recoveryButtons } from "./recover.js";

/** @import { Mail, Moment, Place, Screen } from "./types.js" */

/** @param {Place} place @returns {Promise<Screen>} */
export async function view(place) {
  /** @type {Mail} */
  const mail = await get(path`/emails/${place.id}`);
  const searched = place.query.get("to") ?? "";
  const justSent = Date.now() - Date.parse(mail.created_at) < 60_000;
  // An answer or an event can still come after the mail has closed.
  const unsettled = mail.state === "accepted" || mail.possible_duplicate || mail.attempts.some((attempt) => attempt.confirmed_at && !attempt.overruled);
  if (!mail.closed || (unsettled && justSent)) place.reloadIn(justSent ? 2 : 30);

  return { title: "Email", content: [
    heading(subjectOf(mail), [...outcomeSummary(mail, searched), " ", mail.reason],
      recoveryButtons(place, mail), refreshButton(place)),
    mail.possible_duplicate && notice("warn", "A recipient may have got this email twice."),
    !mail.delivery_observed && notice("neutral", "The provider that took this email reports no deliveries, so accepted is its last state."),
    mail.resent_as && notice("neutral", "This email was resent. ", h("a", { href: mailLink(mail.resent_as) }, "See the new email")),
    mail.resend_of && notice("neutral", "This is a resend. ", h("a", { href: mailLink(mail.resend_of) }, "See the original")),
    card("Recipients", recipientsOf(mail, searched).map((recipient) => recipientEntry(mail, recipient))),
    h("div", { class: "split" },
      card("Timeline", h("ol", { class: "timeline" }, mail.timeline.map((moment) => step(moment, mail.timeline[0]))),
        h("p", { class: "quiet small" }, `Times are in ${new Intl.DateTimeFormat().resolvedOptions().timeZone}.`)),
      details(mail)),
    card("Content", mail.subject && h("strong", {}, mail.subject), content(mail)),
  ] };
}

/** @param {Moment} moment @param {Moment} first */
function step(moment, first) {
  const about = [moment.recipient, moment.attempt && `attempt ${moment.attempt}`, moment.provider].filter(Boolean).join(", ");
  return h("li", { class: toneOf(moment.event) },
    h("div", {},
      h("strong", {}, words(moment.event)), " ", h("span", { class: "quiet" }, about),
      moment.detail && h("p", { class: "quiet small" }, moment.detail),
      moment.happened_at && h("p", { class: "quiet small" }, "Learned only now; it happened at ", time(moment.happened_at))),
    h("span", { class: "quiet small number" }, time(moment.at), h("br"), moment !== first && " +" + between(first.at, moment.at)));
}

/** @param {string} text */
const searchLink = (text) => h("a", { href: withQuery("#/mail", { q: text }) }, text);

/** @param {Mail} mail */
const details = (mail) =>
  card("Details", facts([
    ["Project", session.seesSeveral() && mail.project],
    ["From", mail.from],
    ["Attachments", mail.attachments?.map((file) => h("p", {}, file.filename || "Unnamed", " ", h("span", { class: "quiet small" }, `${file.content_type}, ${size(file.size)}`)))],
    ["Type", `${mail.type}, in the ${mail.lane} lane`],
    ["Chosen by", mail.type_rule ?? { request: "the request", key: "the key's default type", default: "default_type" }[mail.type_source ?? ""]],
    ["Event", mail.event_id && searchLink(mail.event_id)],
    ["Scheduled for", mail.scheduled_at && time(mail.scheduled_at)],
    ["Deadline", time(mail.expires_at)],
    ["Next attempt", mail.next_attempt_at && time(mail.next_attempt_at)],
    ["Tags", mail.tags.map((tag) => `${tag.name}: ${tag.value}`).join(", ")],
    ["Id", h("code", {}, mail.id)],
    ["Provider's id", mail.message_id && h("code", {}, mail.message_id)],
  ]));

/** @param {Mail} mail */
function content({ html, text, secret }) {
  const why = secret ? "Secret email holds codes and links, so its content is never shown." : "The content is no longer kept.";
  return html || text ? [text && h("pre", {}, text), html && htmlPreview(html)] : h("p", { class: "quiet" }, why);
}

/** @param {string} html */
function htmlPreview(html) {
  const [frame, showHTML] = mailFrame();
  showHTML(html);
  const preview = h("details", {}, h("summary", {}, "HTML, without remote images, links or script"));
  preview.addEventListener("toggle", () => preview.append(frame), { once: true });
  return preview;
}
