// What an editor can do with a template: test, publish, discard, add a language and roll back.

import { call, get, may, path, Refusal } from "./api.js";
import { ask, field } from "./dialog.js";
import { h } from "./dom.js";
import { editorLink, languageName } from "./draft.js";
import { time } from "./format.js";
import { empty, pagedTable, twoLines } from "./parts.js";

/** @import { Draft } from "./draft.js" */
/** @import { Page, Place, Template, TemplateVersion } from "./types.js" */

/** @param {string} text */
const remark = (text) => h("p", { class: "quiet" }, text);

/** The page that is loaded next shows the other change. @param {unknown} error */
const unlessOvertaken = (error) =>
  error instanceof Refusal && error.code === "template_changed" ? "Not done: somebody else has just changed this template. Look at their change, and try again." : Promise.reject(error);

/** @param {Place} place @param {string} target @param {Draft} draft @param {() => void} discard */
export const publishButton = (place, target, draft, discard) =>
  h("button", { name: "publish", class: "primary", click() {
    const note = h("input", { maxlength: 500, autocomplete: "off" });
    ask(place, {
      title: "Publish this wording?",
      verb: "Publish",
      body: [remark("New email uses it within 10 seconds. You can roll it back."), field("What did you change? (optional)", note)],
      act: () => call("PUT", target, { ...draft, message: note.value }).then(discard).then(() => "Published.", unlessOvertaken),
    });
  } }, "Publish");

/** @param {Place} place @param {Template} template @param {string} target @param {Draft} draft */
export function testButton(place, { test_recipients: listed }, target, draft) {
  return h("button", { name: "test", click() {
    const to = may("admin") || !listed.length
      ? h("input", { inputmode: "email", required: true, spellcheck: "false", value: listed[0] })
      : h("select", {}, listed.map((address) => h("option", {}, address)));
    ask(place, {
      title: "Send a test",
      verb: "Send",
      body: [remark("It has your wording and the sample values. Nothing is published."), field("To", to),
        !may("admin") && remark("Tests go only to addresses that an admin has listed under editor.test_recipients.")],
      act: () => call("POST", `${target}/test`, { ...draft, revision: undefined, to: to.value }).then(() => `The test is on its way to ${to.value}.`),
    });
  } }, "Send a test");
}

/** @param {Place} place @param {() => void} discard */
export const discardButton = (place, discard) =>
  h("button", { name: "discard", click: () => ask(place, {
    title: "Discard your changes?",
    verb: "Discard",
    body: remark("The fields go back to the wording that is live."),
    async act() {
      discard();
      return "Discarded.";
    },
  }) }, "Discard");

/** @param {Place} place @param {Template} template */
export const addLanguageButton = (place, { name }) =>
  h("button", { name: "add-language", click() {
    const code = h("input", { required: true, pattern: "[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*", title: "Such as de, or pt-BR", autocomplete: "off", spellcheck: "false" });
    ask(place, {
      title: "Add a language",
      verb: "Start translating",
      body: field("Its code, such as de for German or pt-BR for Brazilian Portuguese", code),
      async act() {
        location.hash = editorLink(name, code.value.toLowerCase());
        return `Translate the wording into ${languageName(code.value)}, and publish it.`;
      },
    });
  } }, "Add a language");

/** @param {TemplateVersion} version */
function whatChanged({ action, changed = [] }) {
  const locales = new Set(changed.flatMap((file) => /([^/]+)\.(?:txt|html)$/.exec(file)?.[1] ?? []));
  return { push: "Pushed from files", edit: "Published", rollback: "Rolled back" }[action] + (locales.size ? `: ${[...locales].map(languageName).join(", ")}` : "");
}

/** @param {Place} place @param {Template} template */
export async function historyTable(place, template) {
  /** @type {(cursor?: string) => Promise<Page<TemplateVersion>>} */
  const load = (cursor) => get(path`/config/templates/${template.name}/history`, { cursor });
  return pagedTable([
    { name: "History", kind: "wide", cell: (version) => twoLines(whatChanged(version), version.message) },
    { name: "By", cell: (version) => version.key_name },
    { name: "When", cell: (version) => time(version.created_at, "minute") },
    { name: "Actions", kind: "actions", cell: (version) => template.editable && rollBackButton(place, template, version) },
  ], await load(), load, empty("No history yet", "Each published change appears here, and can be rolled back."));
}

/** @param {Place} place @param {Template} template @param {TemplateVersion} change */
const rollBackButton = (place, { name, revision }, change) =>
  h("button", { name: "roll-back", click: () => ask(place, {
    title: "Roll back this change?",
    verb: "Roll back",
    body: [twoLines(whatChanged(change), change.message), remark("Every language goes back to its wording before this change, so later changes are undone too.")],
    act: () => call("POST", path`/config/templates/${name}/rollback`, { version: change.version - 1, revision }).then(() => "Rolled back.", unlessOvertaken),
  }) }, "Roll back");
