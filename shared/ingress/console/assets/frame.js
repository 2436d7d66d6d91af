// Shows the HTML that the console posts here. The inner frame's sandbox stops script, and this document's policy stops loads.

addEventListener("message", (event) => {
  if (event.source !== parent || typeof event.data !== "string") return;
  const mail = new DOMParser().parseFromString(event.data, "text/html");
  // The first five can open a connection without loading anything, which no policy forbids. An SVG animation can give a link its address back.
  for (const element of mail.querySelectorAll("link, meta, iframe, frame, template, set, animate")) element.remove();
  for (const link of mail.querySelectorAll("a, area, math, math *")) {
    for (const address of [...link.attributes].filter((attribute) => attribute.localName === "href")) {
      link.setAttribute("title", link.removeAttributeNode(address).value);
    }
  }
  // Changing the old frame instead would add to the browser's history, and so spoil Back.
  const frame = Object.assign(document.createElement("iframe"), { title: "Email", sandbox: "", srcdoc: "<!doctype html>" + mail.documentElement.outerHTML });
  document.body.replaceChildren(frame);
});
