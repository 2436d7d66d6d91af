// Posthaste's browser client for one-time codes. It draws nothing: it keeps one challenge's
// state, shared by reloads and tabs, and tells the page what to show. login.js is such a page.

/**
 * @typedef {object} Options
 * @property {string} key A publishable key.
 * @property {string} purpose What the code is for, such as "login".
 * @property {(view: View) => void} onChange Draws the page. Also called every second of a countdown.
 * @property {(proof: {id: string, token: string}) => unknown} onVerified Hands the proof to your backend. Throw if that fails.
 * @property {OnStart} [onStart] Has your backend make the challenge, which is the only way to give it a phone number.
 * @property {string} [nonce] Ties the challenge to your session.
 * @property {string} [locale] The email's language; by default the page's, else the browser's.
 * @property {string} [url] The API; by default where this file came from.
 *
 * @callback OnStart
 * @param {{email: string, locale: string, idempotency_key: string, captcha_token?: string}} request
 * @param {AbortSignal} signal
 * @returns {Promise<{id: string} | Partial<Problem>>} The challenge's id, or the API's error.
 *
 * @typedef {object} View
 * @property {"email" | "code" | "done" | "expired" | "locked" | "used"} step
 * @property {boolean} busy
 * @property {string} email
 * @property {Status["delivery"] | ""} delivery
 * @property {string} reference
 * @property {boolean} replaced A newer code has replaced the first one.
 * @property {boolean} verified The right code was entered, but the backend has not yet redeemed its token.
 * @property {number} digits
 * @property {number} resendIn Seconds.
 * @property {number} expiresIn Seconds.
 * @property {number} checksLeft
 * @property {number} sendsLeft
 * @property {{available: boolean, phone: string, delivery: TextStatus["delivery"] | "", resendIn: number}} sms
 * @property {Problem | null} error Why the last action failed.
 *
 * @typedef {object} Problem
 * @property {string} code One of the API's, "network", "backend" when onVerified threw, or "start" when onStart gave no id.
 * @property {string} message
 * @property {string} [field]
 * @property {number} [checks_left]
 * @property {number} [retry_after]
 * @property {string} [limit]
 *
 * @typedef {object} Status
 * @property {string} id
 * @property {"pending" | "verified" | "used" | "locked" | "expired"} status
 * @property {"on_its_way" | "sent" | "delayed" | "failed"} delivery
 * @property {string} reference
 * @property {number} digits
 * @property {number} expires_in
 * @property {number} resend_after
 * @property {number} checks_left
 * @property {number} sends_left
 * @property {boolean} sms_available
 * @property {TextStatus} [sms]
 *
 * @typedef {{phone: string, delivery?: "on_its_way" | "sent" | "unknown", resend_after: number}} TextStatus
 *
 * @typedef {object} Attempt What a reload or another tab needs to carry on.
 * @property {{email: string, purpose: string, locale: string, account?: string, nonce?: string}} request
 * @property {string} idempotencyKey
 * @property {number} at When it was last changed.
 * @property {string} [id]
 * @property {string} [firstReference]
 */

const REQUEST_TIMEOUT_MS = 15_000;
const POLL_MS = { on_its_way: 2000, delayed: 4000, sent: 10_000, failed: 10_000 };
const OFFLINE_POLL_MS = 3000;
// A request that never got its answer is repeated only while its user could still be waiting.
const UNANSWERED_MS = 60_000;

class Refusal extends Error {
  /** @param {Problem} problem */
  constructor(problem) {
    super(problem.message);
    this.problem = problem;
  }
}

/** @param {unknown} error @returns {Problem} */
const problemOf = (error) => (error instanceof Refusal ? error.problem : { code: "network", message: String(error) });

/**
 * Picks a code out of typed or pasted text, such as "Your code is 123 456, valid for 10 minutes".
 * @param {string} text
 * @param {number} digits
 * @returns {string} The code, or "" if the text holds none.
 */
export function findCode(text, digits) {
  const plain = text.normalize("NFKC").replace(/\p{Cf}/gu, "");
  const runs = [...(plain.match(/\d+/g) ?? []), ...(plain.match(/\d+(?:[\s\p{Pd}]+\d+)+/gu) ?? [])];
  return runs.map((run) => run.replace(/\D/g, "")).find((run) => run.length === digits) ?? "";
}

export class Challenge {
  #options;
  #slot;
  #closing = new AbortController();
  /** @type {Attempt | null} */ #attempt = null;
  /** @type {Status | null} */ #status = null;
  /** @type {Problem | null} */ #error = null;
  /** @type {Map<string, Refusal>} Codes already refused; asking again would only cost a check. */
  #refused = new Map();
  #readAt = 0;
  #polledAt = 0;
  #epoch = 0; // an answer to a read from an earlier epoch is stale
  #busy = false;
  #done = false;

  /** @param {Options} options */
  constructor(options) {
    this.#options = options;
    this.#slot = `posthaste:${options.key}:${options.purpose}`;
    const { signal } = this.#closing;
    const ticker = setInterval(() => this.#tick(), 1000);
    signal.addEventListener("abort", () => clearInterval(ticker));
    addEventListener("storage", (event) => event.key === this.#slot && this.#followOtherTab(), { signal });
    queueMicrotask(() => this.#resume()); // once the caller's variable is set
  }

  /** @returns {View} */
  get view() {
    const status = this.#status;
    // Counting from the server's seconds makes a wrong clock harmless.
    const left = (seconds = 0) => Math.max(0, seconds - Math.floor((Date.now() - this.#readAt) / 1000));
    const expiresIn = left(status?.expires_in);
    /** @type {View["step"]} */
    let step = "email";
    if (this.#done) step = "done";
    else if (status?.status === "pending" || status?.status === "verified") step = expiresIn > 0 ? "code" : "expired";
    else if (status) step = status.status;
    return {
      step,
      busy: this.#busy,
      email: this.#attempt?.request.email ?? "",
      delivery: status?.delivery ?? "",
      reference: status?.reference ?? "",
      replaced: status !== null && status.reference !== this.#attempt?.firstReference,
      verified: status?.status === "verified",
      digits: status?.digits ?? 0,
      resendIn: left(status?.resend_after),
      expiresIn,
      checksLeft: status?.checks_left ?? 0,
      sendsLeft: status?.sends_left ?? 0,
      sms: {
        available: status?.sms_available ?? false,
        phone: status?.sms?.phone ?? "",
        delivery: status?.sms?.delivery ?? "",
        resendIn: left(status?.sms?.resend_after),
      },
      error: this.#error,
    };
  }

  /**
   * Emails a code, unless one for this address is already waiting to be entered.
   * @param {string} email
   * @param {{captchaToken?: string, account?: string}} [more]
   */
  start(email, { captchaToken, account } = {}) {
    const { purpose, nonce, locale = document.documentElement.lang || navigator.language } = this.#options;
    const request = { email: email.trim(), purpose, locale, account, nonce };
    return this.#act(async () => {
      const earlier = this.#stored() ?? this.#attempt;
      if (earlier && JSON.stringify(earlier.request) === JSON.stringify(request) && (await this.#carryOn(earlier, captchaToken))) return;
      this.#adopt({ request, idempotencyKey: crypto.getRandomValues(new Uint32Array(4)).join("-"), at: Date.now() });
      await this.#create(captchaToken);
    });
  }

  /**
   * Sends a channel's code or, with rotate, a new one. It does nothing during that channel's countdown.
   * @param {{rotate?: boolean, channel?: "email" | "sms"}} [how]
   */
  async resend({ rotate = false, channel } = {}) {
    const { step, resendIn, sms } = this.view;
    if (step !== "code" || (channel === "sms" ? sms.resendIn : resendIn) > 0) return;
    await this.#act(async () => {
      this.#accept(await this.#call(`/${this.#attempt?.id}/resend`, { rotate, channel }));
      this.#refused.clear();
      this.#store();
    });
  }

  /**
   * Checks a code, and passes the proof to onVerified.
   * @param {string} typed
   */
  async verify(typed) {
    const { step, digits } = this.view;
    const id = this.#attempt?.id;
    if (step !== "code" || !id) return;
    await this.#act(async () => {
      const token = await this.#prove(id, findCode(typed, digits) || typed);
      try {
        await this.#options.onVerified({ id, token });
      } catch (error) {
        throw new Refusal({ code: "backend", message: String(error) });
      }
      this.#done = true;
      this.#store(null);
    });
  }

  /** Forgets the challenge, in every tab, so that another address can be entered. */
  reset() {
    if (this.#busy) return;
    this.#adopt(null);
    this.#store();
    this.#draw();
  }

  /** Stops the timer and the calls to onChange. */
  close() {
    this.#closing.abort();
  }

  /** @param {string} id @param {string} code @returns {Promise<string>} */
  async #prove(id, code) {
    const known = this.#refused.get(code);
    if (known) throw known;
    try {
      return (await this.#call(`/${id}/verify`, { code })).token;
    } catch (error) {
      if (error instanceof Refusal && ["wrong_code", "superseded"].includes(error.problem.code)) {
        this.#refused.set(code, error);
        this.#store();
      }
      throw error;
    }
  }

  /** @param {string} [captchaToken] */
  async #create(captchaToken) {
    const attempt = /** @type {Attempt} */ (this.#attempt);
    this.#store(); // first, so that a reload repeats this request instead of making another
    try {
      const status = await this.#request(attempt, captchaToken);
      this.#attempt = { ...attempt, id: status.id, firstReference: status.reference };
      this.#accept(status);
      this.#store();
    } catch (error) {
      const mayHaveWorked = ["network", "unavailable", "internal"].includes(problemOf(error).code);
      if (!mayHaveWorked) this.#store(null); // or a reload would ask again, unbidden
      throw error;
    }
  }

  /** @param {Attempt} attempt @param {string} [captcha_token] @returns {Promise<Status>} */
  async #request({ request, idempotencyKey }, captcha_token) {
    const { onStart } = this.#options;
    if (!onStart) return this.#call("", { ...request, captcha_token }, { "Idempotency-Key": idempotencyKey });
    const { email, locale } = request;
    const answer = await onStart({ email, locale, idempotency_key: idempotencyKey, captcha_token }, AbortSignal.timeout(REQUEST_TIMEOUT_MS));
    if (answer && "id" in answer) return this.#call(`/${answer.id}`);
    throw new Refusal({ code: "start", message: "the backend answered with neither a challenge's id nor an error", ...answer });
  }

  /**
   * Takes up an earlier attempt, and reports whether its code can still be entered.
   * @param {Attempt} attempt
   * @param {string} [captchaToken]
   */
  async #carryOn(attempt, captchaToken) {
    this.#adopt(attempt);
    if (attempt.id) await this.#refresh();
    else if (Date.now() - attempt.at < UNANSWERED_MS) await this.#create(captchaToken);
    return this.view.step === "code" && this.view.delivery !== "failed";
  }

  #resume() {
    return this.#act(async () => {
      const attempt = this.#stored();
      if (!attempt || attempt.request.nonce !== this.#options.nonce) return; // another session's could not be redeemed
      await this.#carryOn(attempt);
      if (this.view.step === "code") return;
      this.#adopt(null);
      this.#store();
    });
  }

  async #followOtherTab() {
    const attempt = this.#stored();
    if (attempt && (!attempt.id || attempt.request.nonce !== this.#options.nonce)) return;
    if (attempt && attempt.id !== this.#attempt?.id) this.#adopt(attempt);
    await this.#poll();
    if (!this.#stored() && this.view.step === "code") this.#adopt(null); // it was reset there, not used
    this.#draw();
  }

  #tick() {
    const { step, delivery } = this.view;
    const offline = this.#error?.code === "network";
    const interval = offline ? OFFLINE_POLL_MS : POLL_MS[delivery || "delayed"];
    if (!this.#busy && !document.hidden && Date.now() - this.#polledAt >= interval) {
      if (step === "code" || (step === "email" && this.#attempt?.id)) this.#poll();
      else if (offline) this.#probe();
    }
    if (step === "code" || step === "expired") this.#draw();
  }

  // A failed read needs no word to the user: the next one follows.
  #poll() {
    return this.#refresh().then(() => this.#reached(), () => {});
  }

  // With no challenge to read, a request for this file shows whether the API can be reached again.
  #probe() {
    this.#polledAt = Date.now();
    fetch(this.#url("/client.js"), { method: "HEAD", cache: "no-store" }).then((response) => response.ok && this.#reached(), () => {});
  }

  #reached() {
    if (this.#error?.code === "network") this.#error = null;
    this.#draw();
  }

  async #refresh() {
    const [id, epoch] = [this.#attempt?.id, ++this.#epoch];
    if (!id || this.#done) return;
    this.#polledAt = Date.now();
    try {
      const status = await this.#call(`/${id}`);
      if (epoch === this.#epoch) this.#accept(status);
    } catch (error) {
      if (problemOf(error).code !== "not_found") throw error;
      if (epoch === this.#epoch) this.#adopt(null);
    }
  }

  /**
   * Runs one action at a time; the second click of a double click is dropped.
   * @param {() => Promise<void>} action
   */
  async #act(action) {
    if (this.#busy) return;
    [this.#busy, this.#error] = [true, null];
    this.#draw();
    try {
      await action();
    } catch (error) {
      if (error instanceof Refusal) await this.#poll(); // a refusal often means that the challenge has moved on
      this.#error = problemOf(error);
      this.#polledAt = Date.now();
    }
    this.#busy = false;
    this.#draw();
  }

  /** @param {Attempt | null} attempt */
  #adopt(attempt) {
    if (!attempt?.id || attempt.id !== this.#attempt?.id) {
      [this.#status, this.#error, this.#done] = [null, null, false];
      this.#refused.clear();
    }
    this.#attempt = attempt;
    this.#epoch++;
  }

  /** @param {Status} status */
  #accept(status) {
    this.#status = status;
    this.#readAt = this.#polledAt = Date.now();
    this.#epoch++;
  }

  #draw() {
    if (!this.#closing.signal.aborted) this.#options.onChange(this.view);
  }

  /** @param {string} path */
  #url(path) {
    const { url = new URL("..", import.meta.url).href } = this.#options;
    return `${url.replace(/\/$/, "")}/challenges${path}`;
  }

  /** @param {string} path @param {object} [body] @param {Record<string, string>} [headers] @returns {Promise<any>} */
  async #call(path, body, headers) {
    const response = await fetch(this.#url(path), {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${this.#options.key}`, "Content-Type": "application/json", ...headers },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
    });
    const answer = await response.json();
    if (!response.ok) throw new Refusal({ code: "unavailable", ...answer });
    return answer;
  }

  // Where storage is blocked a login still works, but only in this tab and until a reload.

  /** @returns {Attempt | null} */
  #stored() {
    try {
      return JSON.parse(localStorage.getItem(this.#slot) ?? "null");
    } catch {
      return null;
    }
  }

  // Every write differs in its time, so other tabs hear of it and read the status again.
  #store(attempt = this.#attempt) {
    try {
      if (attempt) localStorage.setItem(this.#slot, JSON.stringify({ ...attempt, at: Date.now() }));
      else localStorage.removeItem(this.#slot);
    } catch {
      // as above
    }
  }
}
