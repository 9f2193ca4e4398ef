// The pages work without this. It loads their slow parts, keeps the overview fresh, and corrects in place.
const POLL_MS = 1500;

async function fragment(url, options = {}) {
  const response = await fetch(url, {...options, headers: {"X-Part": "1"}});
  if (response.ok) return new DOMParser().parseFromString(await response.text(), "text/html");
  const problem = await response.json().catch(() => null);
  throw new Error(problem?.error.message ?? response.statusText);
}

function loadParts(root) {
  for (const place of root.querySelectorAll("[data-part]")) {
    fragment(place.dataset.part).then(
      (part) => place.replaceWith(...part.body.childNodes),
      (error) => { place.textContent = `This could not be shown: ${error.message}`; },
    );
  }
}

async function refresh() {
  const live = document.querySelector("[data-stamp]");
  const started = Date.now();
  try {
    // Not under a reader's hands.
    const isInUse = live.contains(document.activeElement) || !getSelection().isCollapsed;
    if (!document.hidden && !isInUse && (await (await fetch("/stamp")).text()) !== live.dataset.stamp) {
      const page = await fragment(location.href);
      document.querySelector("[data-stamp]").replaceWith(page.querySelector("[data-stamp]"));
    }
  } catch {
    // The server may be restarting.
  }
  setTimeout(refresh, Math.max(POLL_MS, 2 * (Date.now() - started)));
}

document.addEventListener("submit", async (event) => {
  const {target: form, submitter} = event;
  if (form.dataset.slow) {
    form.setAttribute("aria-busy", "true");
    form.querySelector("[role=status]").textContent = form.dataset.slow;
  }
  if (!form.matches(".verdicts")) return;
  event.preventDefault();
  const post = form.closest(".post");
  try {
    const body = new URLSearchParams(new FormData(form, submitter));
    const changed = (await fragment("/correct", {method: "POST", body})).querySelector(".post");
    post.replaceWith(changed);
    if (!changed.closest("[data-stamp]")) {
      (changed.querySelector("[value=undo]") ?? changed.querySelector("button")).focus();
    }
  } catch (error) {
    form.querySelector("[role=status]").textContent = error.message;
  }
});

loadParts(document);
if (document.querySelector("[data-stamp]")) setTimeout(refresh, POLL_MS);
