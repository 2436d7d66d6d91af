// In local mode, the mail that the simulator delivered.

import { get, path, withQuery } from "./api.js";
import { h } from "./dom.js";
import { local } from "./format.js";
import { empty, heading, mailLink, refreshButton } from "./parts.js";

/** @import { InboxMail, Page, Place, Screen } from "./types.js" */

/** @param {Place} place @returns {Promise<Screen>} */
export async function view(place) {
  const before = place.query.get("before") ?? "";
  /** @type {Page<InboxMail>} */
  const page = await get("/dev/inbox/messages", { before, limit: "25" });
  const open = page.data.find((mail) => mail.id === place.query.get("id")) ?? page.data[0];

  /** @param {InboxMail} mail */
  const entry = (mail) =>
    h("a", { href: withQuery("#/inbox", { before, id: mail.id }), "aria-current": mail === open && "true", "data-focus": mail.id },
      h("div", { class: "row" }, h("strong", {}, mail.recipients.join(", ")), h("span", { class: "quiet small" }, local(mail.received_at, "clock"))),
      h("p", { class: "quiet small" }, mail.subject));
  const older = page.has_more && h("a", { href: withQuery("#/inbox", { before: page.data.at(-1)?.id }) }, "Older email");
  const top = heading("Inbox", "What the simulator delivered, as its recipients would see it.", refreshButton(place));
  if (!before) reloadOnNewMail(place, top, page.data[0]?.id);
  return { title: "Inbox", content: [
    top,
    open
      ? h("div", { class: "mailbox" }, h("nav", { class: "card flush", "aria-label": "Email" }, page.data.map(entry), older), letter(open))
      : empty("The inbox is empty", "Send an email to any address, and it appears here."),
  ] };
}

/**
 * Reloads only once there is new mail, since a reload resets the open mail's frame.
 * @param {Place} place @param {Element} shown Polling ends when this leaves the page. @param {string | undefined} newest
 */
function reloadOnNewMail(place, shown, newest) {
  setTimeout(async () => {
    if (!shown.isConnected) return;
    /** @type {Page<InboxMail> | undefined} */
    const page = document.hidden ? undefined : await get("/dev/inbox/messages", { limit: "1" }).catch(() => {});
    if (shown.isConnected && page && page.data[0]?.id !== newest) place.reload();
    else reloadOnNewMail(place, shown, newest);
  }, 2000);
}

/** @param {InboxMail} mail */
function letter(mail) {
  const source = path`/dev/inbox/messages/${mail.id}`;
  return h("article", { class: "card" },
    h("h2", {}, mail.subject),
    h("p", { class: "quiet small" }, `From ${mail.from} to ${mail.recipients.join(", ")}`),
    h("p", { class: "controls small" },
      mail.email_id && h("a", { href: mailLink(mail.email_id) }, "Timeline"),
      h("a", { href: `${source}/raw`, target: "_blank" }, "Source"),
      mail.attachments.map((file, i) => h("a", { href: `${source}/attachments/${i}` }, file.filename || "Attachment"))),
    mail.html // the simulator's own policy for it lets a developer follow a link, and load nothing
      ? h("iframe", { class: "letter", title: "The email's HTML", sandbox: "allow-popups allow-popups-to-escape-sandbox", src: `${source}/html` })
      : h("pre", {}, mail.text));
}
