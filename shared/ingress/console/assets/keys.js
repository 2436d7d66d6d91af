// The API keys: who can do what, and when each was last used.

import { call, get, path, session } from "./api.js";
import { ask, field } from "./dialog.js";
import { h, show } from "./dom.js";
import { time } from "./format.js";
import { badge, choices, empty, heading, notice, table, twoLines } from "./parts.js";

/** @import { Key, Page, Place, Screen } from "./types.js" */

/** The usual grants. The command line can make the others. @type {Record<string, object>} */
const grants = {
  "Send email": { scopes: ["send"] },
  "Look at email": { scopes: ["read"] },
  "Look at email, send and resend it": { scopes: ["read", "send"] },
  "Edit templates": { scopes: ["templates"] },
  "Ask for login codes from a web page": { publishable: true },
  "Do everything, in every project": { scopes: ["admin"], project: "default" },
};

/** @param {Key} key @returns {"revoked" | "expired" | ""} */
const endOf = (key) => (key.revoked_at ? "revoked" : Date.parse(key.expires_at ?? "") <= Date.now() ? "expired" : "");

/** @param {Place} place @returns {Promise<Screen>} */
export async function view(place) {
  /** @type {Page<Key>} */
  const keys = await get("/keys");
  const shown = keys.data.filter((key) => place.query.has("show") || !key.revoked_at);
  const title = "Keys";
  return { title, content: [
    heading(title, "Give each application and each person their own, so that you can revoke one alone.",
      choices(place, "show", [["", "Not revoked"], ["all", "All"]]), createButton(place)),
    shown.length ? h("div", { class: "card flush" }, table([
      { name: "Key", kind: "wide", cell: (key) => twoLines([h("strong", {}, key.name), " ", endOf(key) && badge(endOf(key), "bad")], key.id) },
      { name: "May", kind: "wide", cell: (key) => twoLines(key.scopes?.join(", ") ?? "publishable", (key.domains ?? key.origins)?.join(", ")) },
      { name: "Project", kind: "number", cell: (key) => (key.scopes?.includes("admin") ? "All" : key.project ?? "default") },
      { name: "Last used", kind: "number", cell: (key) => (key.last_used_at ? time(key.last_used_at, "minute") : "No use recorded") },
      { name: "Expires", kind: "number", cell: (key) => (key.expires_at ? time(key.expires_at, "date") : "Never") },
      { name: "Actions", kind: "actions", cell: (key) => !key.revoked_at && revokeButton(place, key) },
    ], shown)) : empty("No keys here", "The first admin key is set when Posthaste is deployed, and is not listed."),
  ] };
}

/** @param {Place} place */
function createButton(place) {
  const projects = session.project ? [session.project] : session.projects;
  return h("button", { name: "create", class: "primary", "data-focus": "create", click() {
    const name = h("input", { name: "name", required: true, autocomplete: "off" });
    const origins = h("input", { name: "origins", placeholder: "https://app.example.com", spellcheck: "false" });
    const project = h("select", { name: "project" }, projects.map((value) => h("option", {}, value)));
    const [originsField, projectField] = [field("The sites that may use it", origins), field("Project", project)];
    const kind = h("select", { name: "kind", change: fit }, Object.keys(grants).map((label) => h("option", {}, label)));
    const days = h("select", { name: "days" }, [0, 7, 30, 90, 365].map((value) => h("option", { value }, value ? `In ${value} days` : "Never")));
    function fit() {
      originsField.hidden = !("publishable" in grants[kind.value]);
      projectField.hidden = projects.length < 2 || "project" in grants[kind.value];
    }
    fit();
    ask(place, {
      title: "Create a key",
      verb: "Create",
      body: [field("What or whom it is for", name), field("What it may do", kind), originsField, projectField, field("Expires", days)],
      async act() {
        showToken(await call("POST", "/keys", {
          name: name.value,
          project: project.value,
          origins: originsField.hidden ? undefined : origins.value.match(/[^\s,]+/g) ?? [],
          expires_at: Number(days.value) ? new Date(Date.now() + Number(days.value) * 86_400_000) : undefined,
          ...grants[kind.value],
        }));
        return "Created.";
      },
    });
  } }, "Create a key");
}

/** @param {Key & {token: string}} key */
function showToken({ name, token }) {
  /** @type {HTMLInputElement} */
  const text = h("input", { name: "token", readonly: true, value: token, focus: () => text.select() });
  /** Only a page served over HTTPS, or from this machine, has a clipboard. @type {HTMLButtonElement} */
  const copy = h("button", { hidden: !navigator.clipboard, click: () =>
    navigator.clipboard.writeText(token).then(() => show(copy, "Copied"), () => text.focus()) }, "Copy");
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { class: "card", "aria-label": "The new key", close: () => dialog.remove() },
    h("h2", {}, `The key for ${name}`),
    field("Copy it now. It is never shown again.", text),
    h("div", { class: "controls" }, copy, h("button", { name: "done", class: "primary", click: () => dialog.close() }, "Done")));
  document.body.append(dialog);
  dialog.showModal();
}

/** @param {Place} place @param {Key} key */
const revokeButton = (place, key) =>
  h("button", { name: "revoke", click: () => ask(place, {
    title: `Revoke the key for ${key.name}?`,
    verb: "Revoke",
    body: [
      h("p", { class: "quiet" }, "It stops working within 10 seconds, and cannot be restored."),
      key.id === session.key?.id && notice("warn", "You are signed in with this key."),
    ],
    act: () => call("DELETE", path`/keys/${key.id}`).then(() => "Revoked."),
  }) }, "Revoke");
