// Signs in and out, and shows what the key may do.

import { explain, get, isTransient, keyIsBad, may, refusedWith, session } from "./api.js";
import { fixture, h, show, svg } from "./dom.js";
import { offered } from "./sections.js";

/** @import { Key, Page, Scope } from "./types.js" */

const shell = fixture("shell", HTMLElement);
const form = fixture("sign-in", HTMLFormElement);
const keyField = fixture("key", HTMLInputElement);

export const unknownKey = "That key is not known here, or has expired or been revoked.";

/** @type {Record<Scope, string>} */
const abilities = { admin: "do everything", read: "look at email", send: "resend and dismiss it", templates: "edit templates" };

/** @param {Key} key */
function describe({ scopes, domains }) {
  /** @type {Scope[]} */
  const usable = may("admin") ? ["admin"] : may("read") ? ["read", "send", "templates"] : ["templates"];
  const allowed = usable.filter((scope) => scopes.includes(scope)).map((scope) => abilities[scope]);
  return `Can ${allowed.length === 1 && !may("admin") ? "only " : ""}${allowed.join(", ")}${domains ? `, for ${domains.join(", ")}` : ""}`;
}

/** Asks the API about the tab's key, and returns the sections that it opens. With none, the form says why. */
export async function signIn() {
  const token = session.token();
  if (!token) return signOut("");
  try {
    /** @type {[Key, Page<{name: string}>, boolean]} */
    const [key, projects, local] = await Promise.all([
      get("/keys/current"), get("/projects"), get("/dev/inbox/messages", { limit: "1" }).then(() => true, () => false),
    ]);
    if (token !== session.token()) return []; // another key was entered meanwhile
    [session.key, session.projects] = [key, projects.data.map(({ name }) => name)];
    const sections = offered(local);
    if (!sections.length) return signOut("That key can only send email. The console needs one that may read, or edit templates.");
    show(fixture("grant", HTMLElement), h("strong", {}, key.name), describe(key));
    show(fixture("sections", HTMLElement), sections.map(({ path, icon, label }) =>
      h("a", { href: `#/${path}` }, svg("svg", { viewBox: "0 0 20 20", "aria-hidden": "true" }, svg("path", { d: icon })), label)));
    [shell.hidden, form.hidden, fixture("search", HTMLElement).hidden, keyField.value] = [false, true, !may("read"), ""];
    return sections;
  } catch (error) {
    if (token !== session.token()) return [];
    if (refusedWith(error, 401)) return signOut("That key is publishable. The console needs a secret key.");
    signOut(keyIsBad(error) ? unknownKey : explain(error));
    if (isTransient(error)) keyField.value = token; // so that one press tries it again
    return [];
  }
}

/**
 * Shows an admin the menu of projects, and any other key the name of its own.
 * @param {(name: string) => void} choose
 */
export function showProject(choose) {
  const place = fixture("project", HTMLElement);
  if (session.projects.length < 2) return show(place, session.project && h("p", {}, "Project ", h("strong", {}, session.project)));
  /** @type {HTMLSelectElement} */
  const menu = place.querySelector("select") ?? h("select", { "aria-label": "Project", change: () => choose(menu.value) });
  show(menu, ["", ...session.projects].map((value) => h("option", { value, selected: value === session.project }, value || "All projects")));
  if (!menu.isConnected) show(place, menu);
}

/** @param {string} why @returns {never[]} */
export function signOut(why) {
  session.close();
  show(fixture("view", HTMLElement));
  show(fixture("key-problem", HTMLElement), why);
  document.querySelector("dialog")?.close();
  [shell.hidden, form.hidden, keyField.value, document.title] = [true, false, "", "Posthaste"];
  keyField.focus();
  return [];
}

/** @param {() => void} entered runs when a key has been typed in */
export function listenForKey(entered) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    session.open(keyField.value);
    entered();
  });
  fixture("sign-out", HTMLElement).addEventListener("click", () => {
    sessionStorage.clear(); // drafts too, which outlive a key that only expired
    signOut("");
  });
}
