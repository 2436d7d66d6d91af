// The console's sections, in the order of its menu, and the key that each needs.

import { may } from "./api.js";

/** @import { Place, Scope, Screen } from "./types.js" */

/**
 * @typedef {object} Section
 * @property {string} path the fragment's first part
 * @property {string} label
 * @property {Scope} scope
 * @property {boolean} [local] only local mode has it
 * @property {boolean} [oneProject] it cannot show all projects at once
 * @property {string} icon an SVG path, 20 units square
 * @property {(id: string) => Promise<{view: (place: Place) => Promise<Screen>}>} load
 */

/**
 * Views load on demand, since each file costs a Lambda call and a new account runs only ten at once.
 * @type {Section[]}
 */
export const sections = [
  { path: "", label: "Overview", scope: "read", icon: "M4 16v-5M8 16V7M12 16v-7M16 16V4", load: () => import("./overview.js") },
  { path: "mail", label: "Emails", scope: "read", icon: "M3 5h14v10H3zm0 0 7 6 7-6", load: (id) => (id ? import("./mail.js") : import("./search.js")) },
  { path: "dead-letters", label: "Dead letters", scope: "read", icon: "M10 3 2.5 16h15zM10 8.5v3M10 13.7v.1", load: () => import("./deadletters.js") },
  { path: "suppressions", label: "Suppressions", scope: "admin", oneProject: true, icon: "M5 5a7 7 0 0 0 10 10A7 7 0 0 0 5 5l10 10", load: () => import("./suppressions.js") },
  { path: "providers", label: "Providers", scope: "read", icon: "M3 4h14v5H3zM3 11h14v5H3zM6 6.5h.1M6 13.5h.1", load: () => import("./providers.js") },
  { path: "templates", label: "Templates", scope: "templates", oneProject: true, icon: "M5 3h7l3 3v11H5zM8 9h4M8 13h4", load: (id) => (id ? import("./editor.js") : import("./templates.js")) },
  { path: "keys", label: "Keys", scope: "admin", icon: "M9 11a3.5 3.5 0 1 0-5 5 3.5 3.5 0 0 0 5-5l7-7m-2 2 2.5 2.5", load: () => import("./keys.js") },
  { path: "inbox", label: "Inbox", scope: "read", local: true, icon: "M3 11l2-7h10l2 7v5H3zm0 0h4l1 2h4l1-2h4", load: () => import("./inbox.js") },
];

/** The sections that the signed-in key can open. @param {boolean} local */
export const offered = (local) => sections.filter((section) => may(section.scope) && (local || !section.local));
