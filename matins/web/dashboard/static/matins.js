// Every page works without this. It keeps pages fresh, and previews a schedule as it is typed.

const PATIENCE = 5000;
const WHILE_HIDDEN = 60000; // the tab's title still speaks
const main = document.getElementById("main");

async function fetched(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE) });
  if (response.status === 401) location.reload();
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

function controls() {
  return [...main.querySelectorAll("a, button, summary, [tabindex]")];
}

// A question that has just moved under the pointer must not take a click that was meant for another.
function holdAnswers() {
  for (const form of main.querySelectorAll(".answers")) {
    form.inert = true;
    setTimeout(() => (form.inert = false), 1000);
  }
}

// Swap in the fresh content, and keep the reader's place: focus, what is open, and how far output is scrolled.
function swap(fresh) {
  const focused = document.activeElement;
  const signature = (each) => `${each.id} ${each.getAttribute("href")} ${each.form?.action} ${each.parentElement.id}`;
  const wanted = controls().includes(focused) && signature(focused);
  const opened = [...main.querySelectorAll("details[id]")].map((each) => [each.id, each.open]);
  const scrolled = [...main.querySelectorAll(".output")].map((each) => {
    const following = each.scrollTop + each.clientHeight >= each.scrollHeight - 20;
    return [each.id, following ? 1e8 : each.scrollTop];
  });
  const asked = () => [...main.querySelectorAll("li:has(.answers)")].map((each) => each.id).join();
  const before = asked();
  main.replaceChildren(...fresh.childNodes);
  if (asked() !== before) holdAnswers();
  main.dataset.live = fresh.dataset.live;
  for (const [id, open] of opened) document.getElementById(id)?.toggleAttribute("open", open);
  for (const [id, top] of scrolled) document.getElementById(id)?.scrollTo(0, top);
  if (wanted) controls().find((each) => signature(each) === wanted)?.focus({ preventScroll: true });
}

function inUse() {
  const typed = [...main.querySelectorAll(".answers :is(textarea, [name=reason])")].some((each) => each.value);
  return typed || document.activeElement.matches("input, textarea") || !getSelection().isCollapsed || main.matches(":active");
}

// A page that cannot be refreshed must not go on saying that all is well.
function showAsStale() {
  document.title = "No answer · Matins";
  const verdict = main.querySelector(".verdict");
  if (!verdict) return;
  verdict.className = "verdict bad";
  verdict.textContent = "Matins does not answer";
}

function nextTurn() {
  return new Promise((resolve) => {
    setTimeout(resolve, document.hidden ? WHILE_HIDDEN : Number(main.dataset.live));
    document.onvisibilitychange = resolve;
  });
}

async function keepFresh() {
  while (Number(main.dataset.live)) {
    await nextTurn();
    const page = await fetched(location.href).catch(() => null);
    if (document.getElementById("failure")) {
      if (page) location.reload(); // it was made with no store, and so has no menu
      continue;
    }
    document.getElementById("stale").hidden = Boolean(page);
    main.classList.toggle("stale", !page);
    if (!page) showAsStale();
    else if (!inUse()) {
      document.title = page.title;
      swap(page.getElementById("main"));
    }
  }
}

function previewAsTyped(form) {
  const names = ["schedule", "timezone", "start", "end", "quiet_hours", "holidays", "skip_dates"];
  let latest = 0;
  form.addEventListener("input", async (event) => {
    if (event.target.hasAttribute("aria-invalid")) {
      event.target.removeAttribute("aria-invalid");
      form.querySelector("[role=alert]").remove();
    }
    if (!names.includes(event.target.name)) return;
    const mine = ++latest;
    await new Promise((resolve) => setTimeout(resolve, 150));
    if (mine !== latest) return;
    const query = new URLSearchParams(names.map((name) => [name, form.elements[name].value]));
    if (query.get("timezone") !== form.dataset.zone) query.set("zone_typed", "1");
    const piece = await fetched(`/preview?${query}`).catch(() => null);
    if (piece && mine === latest) document.getElementById("preview").replaceChildren(...piece.body.childNodes);
  });
}

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (event.key === "/" && search && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});

keepFresh();
const editor = document.getElementById("editor");
if (editor) previewAsTyped(editor);
