// One template in one language: its wording, a preview that follows each change, and its history.

import { call, explain, get, isTransient, may, path } from "./api.js";
import { h, show } from "./dom.js";
import { editorLink, fieldNames, hasDraft, languageName, openDraft } from "./draft.js";
import { addLanguageButton, discardButton, historyTable, publishButton, testButton } from "./editor-actions.js";
import { card, facts, heading, notice } from "./parts.js";
import { mailFrame } from "./preview.js";
import { sourceField } from "./source.js";

/** @import { Mistake, Place, Preview, Screen, Template, Translation, Wording } from "./types.js" */

/** @type {Record<keyof Wording, string>} */
const labels = { subject: "Subject", html: "HTML", text: "Plain text" };

/** @param {Place} place @returns {Promise<Screen>} */
export async function view(place) {
  /** @type {Template} */
  const template = await get(path`/config/templates/${place.query.get("name") ?? ""}`);
  const history = await historyTable(place, template);
  const locale = place.query.get("locale") ?? (template.locales.includes("en") ? "en" : template.locales[0]);
  const live = translationOf(template, locale);
  const { draft, clashes, change, discard, keepMine } = openDraft(template.name, live);
  const target = path`/config/templates/${template.name}/${locale}`;

  const fields = Object.fromEntries(fieldNames.map((name) => [name, sourceField(name, draft[name], !template.editable, (value) => {
    change(name, value);
    check(300);
  })]));
  const preview = previewCard();
  const status = h("div", { role: "status" });
  const [undo, test, publish] = [discardButton(place, discard), testButton(place, template, target, draft), publishButton(place, target, draft, discard)];

  /** Counts checks, so that the answer about older wording is never shown. */
  let turn = 0;
  /** @param {number} delay in milliseconds, so that a word being typed is checked once */
  function check(delay) {
    const mine = ++turn;
    [undo.hidden, test.disabled, publish.disabled] = [!hasDraft(template.name, locale), true, true];
    const changed = !undo.hidden || !live.revision;
    setTimeout(async () => {
      if (mine !== turn) return;
      try {
        /** @type {Preview} */
        const { mistakes, ...mail } = await call("POST", `${target}/preview`, { ...draft, revision: undefined });
        if (mine !== turn) return;
        preview.show(mail);
        for (const name of fieldNames) fields[name].mark(mistakes.filter((mistake) => mistake.field === name).map((mistake) => mistake.line));
        show(status, mistakes.length ? mistakes.map(mistakeLink) : h("span", { class: "quiet" }, changed ? "No mistakes. Not published yet." : "This wording is live."));
        test.disabled = mistakes.length > 0;
        publish.disabled = mistakes.length > 0 || clashes.length > 0 || !(changed || (template.awaits_approval && may("admin")));
      } catch (error) {
        if (mine !== turn) return;
        show(status, h("span", { class: "problem" }, "The wording could not be checked. ", explain(error)));
        if (isTransient(error) && status.isConnected) check(5000);
      }
    }, delay);
  }
  /** @param {Mistake} mistake */
  const mistakeLink = ({ field, line, message }) =>
    h("button", { class: "plain problem", click: () => fields[field].goTo(line) }, h("strong", {}, labels[field], line ? `, line ${line}: ` : ": "), message);
  check(0);

  return { title: template.name, content: [
    heading(template.name, "The blue parts are code. Change the words around them, and watch the preview.",
      languageMenu(template, locale), template.editable && addLanguageButton(place, template)),
    !template.editable && notice("neutral", "This email can hold a code or a secret link, so only an admin can change it."),
    template.awaits_approval && notice("neutral", "If this template is used for secret email, such as codes, that email keeps the earlier wording until an admin publishes this one."),
    clashes.length > 0 && theirWording(live, clashes, () => {
      keepMine();
      place.reload();
    }),
    h("div", { class: "editor" },
      h("section", { class: "card" },
        fieldNames.map((name) => h("label", {}, labels[name], fields[name].element)),
        h("p", { class: "quiet small" }, "Most people see the HTML. Change the plain text to match, or empty it to have it made from the HTML."),
        variables(template, live)),
      preview.element,
      h("div", { class: "card toolbar" }, status, h("div", { class: "controls" }, undo, test, template.editable && publish))),
    history,
  ] };
}

/** A language that the template lacks starts from another's wording. @param {Template} template @param {string} locale @returns {Translation} */
function translationOf({ translations }, locale) {
  const written = (/** @type {string} */ wanted) => translations.find((translation) => translation.locale === wanted);
  return written(locale) ?? { ...(written("en") ?? translations[0]), locale, revision: "" };
}

/** @param {Template} template @param {string} locale */
function languageMenu({ name, locales }, locale) {
  const menu = h("select", { "aria-label": "Language", "data-focus": "locale", change() {
    location.hash = editorLink(name, menu.value);
  } }, [...new Set([...locales, locale])].map((value) => h("option", { value, selected: value === locale }, languageName(value))));
  return menu;
}

function previewCard() {
  const [frame, showHTML] = mailFrame();
  const [subject, text] = [h("strong"), h("pre")];
  const element = card("Preview, with sample values", subject, frame, h("h2", {}, labels.text), text);
  /** A mistake that leaves nothing to show dims the last preview that worked. @param {Wording} mail */
  function showMail(mail) {
    if (element.classList.toggle("outdated", !mail.subject)) return;
    show(subject, mail.subject);
    show(text, mail.text);
    showHTML(mail.html);
    frame.hidden = !mail.html;
  }
  return { element, show: showMail };
}

/** @param {Template} template @param {Translation} live */
const variables = ({ sample }, { optional }) =>
  sample && h("details", {}, h("summary", {}, "Variables that you can use"), h("div", { class: "stack" }, Object.entries(sample).map(([name, value]) => {
    const usage = Array.isArray(value) ? `{{range index . "${name}"}} … {{end}}` : optional.includes(name) ? `{{with index . "${name}"}}{{.}}{{end}}` : `{{.${name}}}`;
    return h("p", {}, h("code", {}, usage), h("br"), h("span", { class: "quiet small" }, typeof value === "string" ? value : JSON.stringify(value)));
  })));

/** @param {Translation} live @param {(keyof Wording)[]} clashes @param {() => void} accept */
const theirWording = (live, clashes, accept) =>
  card("Somebody else has published since you began",
    notice("warn", "Their wording is here, and yours is below. Copy in what you want to keep of theirs, or discard your changes."),
    facts(clashes.map((name) => [labels[name], h("pre", {}, live[name] || "(empty)")])),
    h("div", {}, h("button", { name: "merged", click: accept }, "I have merged their changes")));
