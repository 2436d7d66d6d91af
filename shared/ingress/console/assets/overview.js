// What needs attention, how the lanes stand, and how much mail was on time.

import { get, session, withQuery } from "./api.js";
import { readBacklog, sizeOf } from "./backlog.js";
import { goal, onTimeChart, shareLine } from "./chart.js";
import { h } from "./dom.js";
import { count, counted, duration, percent, terms, time, words } from "./format.js";
import { badge, choices, empty, heading, notice, refreshButton, table, toneOf, twoLines } from "./parts.js";

/** @import { Figures, Lane, Lanes, Page, Place, Provider, Report, Screen, Share, TypeRow } from "./types.js" */

/** @param {Place} place @returns {Promise<Screen>} */
export async function view(place) {
  const confined = session.key?.domains; // the report covers every sender, so such a key may not read it
  /** @type {[Report | undefined, Lanes, Page<Provider>, import("./backlog.js").Backlog]} */
  const [report, { lanes }, providers, deadLetters] = await Promise.all([
    confined ? undefined : get("/report", { since: place.query.get("period") ?? "24h" }), get("/lanes"), get("/providers"), readBacklog(),
  ]);
  place.reloadIn(60);
  const title = "Overview";
  return { title, content: [
    heading(title, ["As of ", time(new Date().toISOString())],
      report && choices(place, "period", [["1h", "1 hour"], ["", "24 hours"], ["7d", "7 days"], ["30d", "30 days"]]), refreshButton(place)),
    providers.data.map(({ name, paused, pauses }) => pauses.length > 0 &&
      notice("bad", `The ${name} provider is ${paused ? "" : "partly "}paused. ${pauses[0].problem} `, h("a", { href: "#/providers" }, "See what to do"))),
    deadLetters.mails.length > 0 && notice("warn", `${sizeOf(deadLetters)} to decide on. `, h("a", { href: "#/dead-letters" }, "Review")),
    h("div", { class: "tiles lanes" }, lanes.map(laneTile)),
    report ? charts(report) : empty("No charts for this key", "They cover every sender's email, and this key sees only some domains."),
  ] };
}

/** @param {Report} report */
function charts(report) {
  const { total } = report;
  return [
    report.partial && notice("warn", "Email enqueued after ", time(report.until), " is not counted yet."),
    partlyUnobserved(total) && notice("neutral",
      `A provider that reports no deliveries took ${counted(total.outcomes.not_observed, "email")}. Such email cannot be shown to be on time, so go by the share accepted in time.`),
    total.stages.enqueued > 0
      ? [h("section", { class: "card" }, headline(total), onTimeChart(report, unobserved(total))), byType(report), outcomes(total)]
      : empty("No email in this period", "Charts appear with the first one."),
  ].flat();
}

/** @param {string} label @param {string} value @param {string} [note] */
const figure = (label, value, note) =>
  h("div", { class: "figure" }, h("span", { class: "quiet small" }, label), h("strong", {}, value), note && h("span", { class: "quiet small" }, note));

/** @param {Lane} lane */
function laneTile(lane) {
  const state = lane.backlog > 0 ? badge("busy") : lane.deferred > 0 ? badge("waiting") : badge("clear", "good");
  const more = lane.capped ? "+" : "";
  const moreDue = lane.deferred > 0 ? "" : more; // due mail is counted first
  return h("section", { class: "card" },
    h("div", { class: "row" }, h("h2", {}, `${words(lane.lane)} lane`), state),
    h("div", { class: "figures" },
      figure("Due now", count(lane.backlog) + moreDue),
      figure("Oldest wait", lane.backlog > 0 ? duration(lane.oldest_wait_seconds) : "–"),
      figure("Deferred", count(lane.deferred) + more)));
}

/** @param {Share} share */
const shortOfGoal = (share) => (share.percent ?? 100) < goal;

/** Some of this mail went through a provider that reports no deliveries. @param {Figures} figures */
const partlyUnobserved = (figures) => figures.outcomes.not_observed > 0;

/** And none of it is known to have been delivered. @param {Figures} figures */
const unobserved = (figures) => partlyUnobserved(figures) && figures.stages.delivered === 0;

/** @param {Figures} total */
function headline(total) {
  const { on_target: share, accepted_in_time: accepted, stages, saved_by_retry: saved, possible_duplicates: duplicates } = total;
  return h("div", { class: `figures headline ${shortOfGoal(partlyUnobserved(total) ? accepted : share) ? "short" : ""}` },
    partlyUnobserved(total) && figure("Accepted in time", percent(accepted), `${terms(accepted)} with a target`),
    unobserved(total) ? figure("On time", "–", "not observed") : figure("On time", percent(share), `${terms(share)} with a target`),
    figure("Enqueued", count(stages.enqueued)),
    figure("Accepted", count(stages.accepted), "by the provider"),
    !unobserved(total) && figure("Delivered", count(stages.delivered), "to their server"),
    figure("Completed", count(stages.completed), "by the user"),
    figure("Saved by a retry", count(saved.numerator), `of ${counted(saved.denominator, "first failure")}`),
    figure("Possible duplicates", count(duplicates)));
}

/** @param {Share} share @param {boolean} [warns] if it is short of the goal */
const shareCell = (share, warns = true) =>
  share.denominator > 0 ? twoLines(h("strong", { class: warns && shortOfGoal(share) ? "warn" : "" }, percent(share)), terms(share)) : "–";

/** @param {TypeRow} row */
function slowest(row) {
  const latency = row.latency_seconds;
  if (!latency || (latency.p95 === null && partlyUnobserved(row))) return "–";
  return latency.p95 === null ? h("span", { class: "warn", title: "More than 5% has not been delivered." }, "Not reached") : duration(latency.p95);
}

/** @type {import("./parts.js").Column<TypeRow>} */
const acceptedColumn = { name: "Accepted in time", kind: "number", cell: (row) => shareCell(row.accepted_in_time) };

/** @param {Report} report */
const byType = (report) =>
  h("section", { class: "card flush", "aria-label": "By type" }, table([
    { name: "Type", cell: (row) => h("a", { href: withQuery("#/mail", { type: row.type }) }, row.type) },
    { name: "Trend", kind: "wide", cell: (row) => row.on_target.denominator > 0 && !unobserved(row) && h("div", { class: "trend" }, shareLine(report.series.map((point) => point.by_type[row.type])).drawing) },
    { name: "Target", kind: "number", cell: (row) => (row.target_seconds ? duration(row.target_seconds) : "None") },
    { name: "95% within", kind: "number", cell: slowest },
    { name: "On time", kind: "number", cell: (row) => (unobserved(row) ? "Not observed" : shareCell(row.on_target, !partlyUnobserved(row))) },
    ...(partlyUnobserved(report.total) ? [acceptedColumn] : []),
    { name: "Enqueued", kind: "number", cell: (row) => count(row.stages.enqueued) },
  ], report.by_type));

/** @param {Figures} total */
function outcomes(total) {
  const seen = Object.entries(total.outcomes).filter(([, n]) => n > 0).sort(([, a], [, b]) => b - a);
  return h("section", { class: "card" },
    h("h2", {}, "What became of every email"),
    h("ul", { class: "outcomes" }, seen.map(([name, n]) =>
      h("li", {}, badge(name === "no_target" ? "delivered, no target" : name, toneOf(name)), h("strong", {}, count(n))))));
}
