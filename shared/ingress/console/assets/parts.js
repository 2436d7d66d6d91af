// The pieces that views are built from.

import { explain, session, withQuery } from "./api.js";
import { h, show } from "./dom.js";
import { words } from "./format.js";

/** @import { Child } from "./dom.js" */
/** @import { Page, Place, Summary } from "./types.js" */

const tones = {
  good: ["delivered", "accepted", "completed", "on_time", "no_target"],
  warn: ["retrying", "unknown", "delayed", "throttled", "refused", "held", "late", "unconfirmed", "complained", "not_submitted"],
  bad: ["dead", "expired", "bounced", "rejected", "misconfigured", "canceled_late"],
};

/** @param {string} name a state, an outcome or an event */
export const toneOf = (name) => Object.entries(tones).find(([, names]) => names.includes(name))?.[0] ?? "neutral";

/** @param {string} name @param {string} [tone] */
export const badge = (name, tone = toneOf(name)) => h("span", { class: `badge ${tone}` }, words(name));

/** @param {string} title @param {Child} lead @param {...Child} controls */
export const heading = (title, lead, ...controls) =>
  h("div", { class: "heading" },
    h("div", {}, h("h1", {}, title), h("p", { class: "quiet" }, lead)),
    h("div", { class: "controls" }, ...controls));

/** @param {string} title @param {...Child} content */
export const card = (title, ...content) => h("section", { class: "card" }, h("h2", {}, title), ...content);

/** @param {string} title @param {...Child} advice */
export const empty = (title, ...advice) => h("div", { class: "card empty" }, h("h2", {}, title), h("p", {}, ...advice));

/** @param {string} tone @param {...Child} content */
export const notice = (tone, ...content) => h("p", { class: `notice ${tone}` }, h("span", {}, ...content));

/** @param {[string, Child][]} pairs those without a value are left out */
export const facts = (pairs) => h("dl", {}, pairs.map(([name, value]) => value ? h("div", {}, h("dt", {}, name), h("dd", {}, value)) : null));

/** @param {Child} first @param {Child} second */
export const twoLines = (first, second) => h("div", { class: "lines" }, h("div", {}, first), h("div", { class: "quiet small" }, second));

/** @param {string} id */
export const mailLink = (id) => `#/mail/${encodeURIComponent(id)}`;

/** @param {Summary} mail */
export const subjectOf = (mail) => mail.subject || (mail.secret ? "Secret email, subject hidden" : "No subject");

/** @param {Summary} mail @param {string} searched This address comes first. */
export const recipientsOf = (mail, searched) => mail.recipients.toSorted((a, b) => Number(b.email === searched) - Number(a.email === searched));

/** @param {Summary} mail */
const projectTag = (mail) => session.seesSeveral() && h("span", { class: "project" }, mail.project);

/** @param {Summary} mail */
export function mailCell(mail, searched = "") {
  const link = { href: withQuery(mailLink(mail.id), { to: searched }), "data-focus": mail.id };
  return twoLines(h("a", link, recipientsOf(mail, searched).map(({ email }) => email).join(", ")), [projectTag(mail), subjectOf(mail)]);
}

/** @param {Place} place */
export const refreshButton = (place) => h("button", { "data-focus": "refresh", click: () => place.reload() }, "Refresh");

/**
 * Links that set one parameter of the URL, and keep the rest.
 * @param {Place} place @param {string} name @param {[value: string, label: string][]} options
 */
export function choices(place, name, options) {
  const base = location.hash.split("?")[0] || "#/";
  return h("div", { class: "choices", role: "group", "aria-label": words(name) }, options.map(([value, label]) => h("a", {
    href: withQuery(base, { ...Object.fromEntries(place.query), [name]: value }),
    "aria-current": value === (place.query.get(name) ?? "") && "true",
    "data-focus": `${name}=${value}`,
  }, label)));
}

/**
 * @template T
 * @typedef {{name: string, cell: (item: T) => Child, kind?: "wide" | "number" | "actions"}} Column
 */

/** @template T @param {Column<T>[]} columns @param {T[]} items */
export const table = (columns, items) =>
  h("table", {},
    h("thead", {}, h("tr", {}, columns.map((column) => h("th", { scope: "col", class: column.kind }, h("span", {}, column.name))))),
    h("tbody", {}, rows(columns, items)));

/** @template T @param {Column<T>[]} columns @param {T[]} items */
const rows = (columns, items) =>
  items.map((item) => h("tr", {}, columns.map((column) => h("td", { class: column.kind, "data-label": column.name }, column.cell(item)))));

/**
 * A table that grows a page at a time. The history entry counts its pages, so that a refresh or Back shows as many again.
 * @template T
 * @param {Column<T>[]} columns @param {Page<T>} first @param {(cursor?: string) => Promise<Page<T>>} load @param {Node} nothing
 */
export async function pagedTable(columns, first, load, nothing) {
  let [items, cursor, pages] = [first.data, first.next, 1];
  for (; cursor && pages < history.state?.pages; pages++) {
    const page = await load(cursor);
    [items, cursor] = [[...items, ...page.data], page.next];
  }
  if (!items.length && !cursor) return nothing;
  const grid = table(columns, items);
  const remark = h("span", { class: "quiet", role: "status" }, !items.length && "No match among the latest email.");
  const more = h("button", { click: extend }, "Load more");
  const footer = h("div", { class: "more", hidden: !cursor }, remark, more);
  async function extend() {
    more.disabled = true;
    try {
      const page = await load(cursor);
      if (grid.isConnected) history.replaceState({ pages: ++pages }, "");
      grid.tBodies[0].append(...rows(columns, page.data));
      show(remark, !page.data.length && (page.next ? "No further match yet." : "That is all."));
      cursor = page.next;
    } catch (error) {
      show(remark, explain(error));
    }
    [more.disabled, more.hidden, footer.hidden] = [false, !cursor, !cursor && !remark.textContent];
    more.focus({ preventScroll: true });
  }
  return h("div", { class: "card flush" }, grid, footer);
}
