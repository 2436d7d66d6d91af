// Shows a mail's HTML in a frame where it can run, load and open nothing.

import { h } from "./dom.js";

/** Returns the frame, and a function that puts HTML in it. @returns {[HTMLIFrameElement, (html: string) => void]} */
export function mailFrame() {
  let latest = "";
  const post = () => frame.contentWindow?.postMessage(latest, "*"); // a sandboxed frame has no origin to name
  /** @type {HTMLIFrameElement} */
  const frame = h("iframe", { class: "letter", title: "The email's HTML", sandbox: "allow-scripts", src: new URL("frame.html", import.meta.url).href, load: post });
  return [frame, (html) => {
    latest = html;
    post();
  }];
}
