// The list of templates.

import { get } from "./api.js";
import { h } from "./dom.js";
import { editorLink, hasDraft, languageName } from "./draft.js";
import { badge, heading, table } from "./parts.js";

/** @import { Page, Screen, TemplateSummary } from "./types.js" */

/** @returns {Promise<Screen>} */
export async function view() {
  /** @type {Page<TemplateSummary>} */
  const { data } = await get("/config/templates");
  const title = "Templates";
  return { title, content: [
    heading(title, "Choose an email to change its wording. Nothing goes live until you publish it."),
    h("div", { class: "card flush" }, table([
      { name: "Template", kind: "wide", cell: ({ name }) => h("a", { href: editorLink(name) }, name) },
      { name: "Languages", kind: "wide", cell: ({ locales }) => locales.map(languageName).join(", ") },
      { name: "Notes", cell: (template) => [
        template.protected && badge("admins only"),
        template.locales.some((locale) => hasDraft(template.name, locale)) && badge("unpublished changes", "warn"),
      ] },
    ], data)),
  ] };
}
