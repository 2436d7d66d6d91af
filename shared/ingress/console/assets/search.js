// The latest mail, or that of one address, event or id.

import { explain, get, refusedWith, withQuery } from "./api.js";
import { h } from "./dom.js";
import { time, words } from "./format.js";
import { outcomeSummary } from "./outcome.js";
import { empty, heading, mailCell, mailLink, pagedTable, refreshButton, twoLines } from "./parts.js";

/** @import { Page, Place, Screen, Summary } from "./types.js" */

const states = ["pending", "sending", "retrying", "unknown", "accepted", "delivered", "bounced", "expired", "dead", "suppressed", "canceled"];

/** @param {Place} place @returns {Promise<Screen>} */
export async function view(place) {
  const { q = "", state, type } = Object.fromEntries(place.query);
  /** @type {(cursor?: string) => Promise<Page<Summary> & {recipient?: string}>} */
  const load = (cursor) => get("/emails", { q, state, type, cursor, limit: "50" });
  /** @param {string} about @param {Node} body */
  const screen = (about, body) => ({ title: "Emails", content: [
    heading("Emails", [about ? `Email for “${about}”` : "All email", type && ` of the type ${type}`, ", newest first."], stateMenu(place), refreshButton(place)),
    body,
  ] });

  let page;
  try {
    page = await load();
  } catch (error) {
    if (!refusedWith(error, 422)) throw error;
    return screen(q, empty("That cannot be searched for", explain(error)));
  }
  const named = page.data.find((mail) => [mail.id, mail.message_id].includes(q.toLowerCase()));
  if (named) {
    location.replace(mailLink(named.id));
    return { title: "Email", content: null };
  }

  const { recipient = "" } = page;
  return screen(recipient || q, await pagedTable([
    { name: "Email", kind: "wide", cell: (mail) => mailCell(mail, recipient) },
    { name: "Outcome", kind: "wide", cell: (mail) => outcomeSummary(mail, recipient) },
    { name: "Type and event", kind: "wide", cell: (mail) => twoLines(mail.type, mail.event_id) },
    { name: "Enqueued", kind: "number", cell: (mail) => time(mail.created_at) },
  ], page, load, q || state || type
    ? empty("No email matches", "Search takes a whole address, an event's id, an email's id or SES's id for it. Email is kept for 60 days after its deadline.")
    : empty("No email yet", "Send one with ", h("code", {}, "posthaste send"), " or ", h("code", {}, "POST /emails"), ".")));
}

/** @param {Place} place */
function stateMenu({ query }) {
  const menu = h("select", { "aria-label": "State", "data-focus": "state", change() {
    location.hash = withQuery("#/mail", { ...Object.fromEntries(query), state: menu.value });
  } }, ["", ...states].map((state) => h("option", { value: state, selected: state === query.get("state") }, words(state || "any state"))));
  return menu;
}
