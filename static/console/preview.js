// Runs in the sandboxed preview frame: stubs `fetch`, then replaces the document with the page posted by the console.
// It is a classic script, because a module request from the sandbox's opaque origin would fail the CORS check.
addEventListener("message", (event) => {
  if (event.source !== parent) return;
  /** @type {import("./lib/types.js").Preview} */
  const { page, status, now_ms } = event.data;
  const startedAt = performance.now();
  window.fetch = async (url) =>
    Response.json(
      String(url).endsWith("/v1/time")
        ? { now_ms: now_ms + performance.now() - startedAt }
        : { ...status, poll_after_ms: 3_600_000 },
    );
  document.open();
  document.write(page);
  document.close();
  document.addEventListener("click", (clickEvent) => {
    if (clickEvent.target instanceof Element && clickEvent.target.closest("a")) clickEvent.preventDefault();
  });
});
