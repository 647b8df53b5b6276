// Every page works without this. It keeps pages fresh, and previews a schedule as it is typed.

const PATIENCE = 5000;
const WHILE_HIDDEN = 60000; // the tab's title still speaks
const LONGEST_SAID = 8000; // for a message such as "Sending again"
const main = document.getElementById("main");
const all = (selector) => [...main.querySelectorAll(selector)];

async function fetched(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE) });
  // With text typed, the page stays: sending its form leads to the sign-in page, which keeps the text.
  if (response.status === 401 && !document.getElementById("editor") && !changedFields().length) location.reload();
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

function controls() {
  return all("a, button, summary, input, textarea, select, [tabindex]");
}

// What tells a control from the others, before a refresh and after it.
function signature(each) {
  const what = each.matches("button") ? each.value + each.getAttribute("formaction") : each.name;
  return [each.id, each.getAttribute("href"), each.form?.getAttribute("action"), what, each.parentElement.id].join();
}

function changedFields() {
  const isChanged = (each) => (each.type === "checkbox" ? each.checked : each.value !== each.defaultValue);
  const isChosen = (each) => each.selectedIndex !== Math.max([...each.options].findIndex((option) => option.defaultSelected), 0);
  return [...all("input, textarea").filter(isChanged), ...all("select").filter(isChosen)];
}

function followOutput() {
  for (const each of all("[data-follows]")) each.scrollTop = each.scrollHeight;
}

// A question that has just moved under the pointer must not take a click that was meant for another.
function holdAnswers() {
  for (const form of main.querySelectorAll(".answers")) {
    form.inert = true;
    setTimeout(() => (form.inert = false), 1000);
  }
}

// Swap in the fresh content, and keep the reader's place: focus, what is typed or open, and how far output is scrolled.
function swap(fresh) {
  const focused = document.activeElement;
  const wanted = controls().includes(focused) && signature(focused);
  const namesakes = () => controls().filter((each) => signature(each) === wanted);
  const place = namesakes().indexOf(focused);
  const typed = new Map(changedFields().map((each) => [signature(each), each]));
  const opened = all("details[id]").map((each) => [each.id, each.open]);
  const scrolled = all(".output").map((each) => {
    const following = each.scrollTop + each.clientHeight >= each.scrollHeight - 20;
    return [each.id, following ? 1e8 : each.scrollTop];
  });
  const asked = () => all("li:has(.answers)").map((each) => each.id).join();
  const before = asked();
  main.replaceChildren(...fresh.childNodes);
  if (asked() !== before) holdAnswers();
  main.dataset.live = fresh.dataset.live;
  for (const [id, open] of opened) document.getElementById(id)?.toggleAttribute("open", open);
  for (const each of all("input, textarea, select")) {
    const old = typed.get(signature(each));
    if (old) Object.assign(each, { value: old.value, checked: old.checked });
  }
  followOutput();
  for (const [id, top] of scrolled) document.getElementById(id)?.scrollTo(0, top);
  if (wanted) (namesakes()[place] ?? namesakes()[0])?.focus({ preventScroll: true });
}

// Why a refresh would be in the reader's way just now, if it would.
function whyHeld() {
  const isText = (each) => each.matches("textarea, select, input:not([type=checkbox])");
  if (isText(document.activeElement) || changedFields().some((each) => each.closest(".answers"))) return "you type";
  return getSelection().isCollapsed ? "" : "text is selected";
}

function showHeld(why) {
  const held = document.getElementById("held");
  const text = why && `Updates are paused while ${why}`;
  if (held.textContent !== text) held.textContent = text;
}

function refresh(page) {
  const states = () => all(".badge").map((each) => each.textContent).join();
  const before = states();
  document.title = page.title;
  swap(page.getElementById("main"));
  if (states() !== before) dropSaid();
}

function dropSaid() {
  document.querySelector("#said[data-passes]")?.remove();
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
    showHeld(page ? whyHeld() : "");
    if (!page) showAsStale();
    else if (!whyHeld() && !main.matches(":active")) refresh(page);
  }
}

// A search by text reads only a few hundred runs for each request.
async function searchOn() {
  const next = main.querySelector("[rel=next]");
  for (let round = 0; round < 10 && next?.isConnected && all("#found tbody tr").length < 30; round++) {
    const page = await fetched(next.href).catch(() => null);
    if (!page) return;
    const rows = main.querySelector("#found tbody");
    if (rows) rows.append(...page.querySelectorAll("#found tbody tr"));
    else document.getElementById("found").replaceWith(page.getElementById("found"));
    const further = page.querySelector("[rel=next]")?.getAttribute("href");
    if (!further) return next.remove();
    const url = new URL(next.href); // its Previous still leads here
    url.searchParams.set("cursor", new URL(further, url).searchParams.get("cursor"));
    next.href = url;
  }
}

function previewAsTyped(form) {
  const names = ["schedule", "timezone", "start", "end", "quiet_hours", "holidays", "skip_dates"];
  let latest = 0;
  form.addEventListener("input", async (event) => {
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
  if (event.key === "/" && search && !event.target.matches("textarea, input:not([type=checkbox])")) {
    event.preventDefault();
    search.focus();
  }
});

main.addEventListener("input", ({ target }) => {
  if (target.id === "tick-all") for (const each of all("tbody [type=checkbox]")) each.checked = target.checked;
  if (!target.hasAttribute("aria-invalid")) return;
  target.removeAttribute("aria-invalid");
  target.setAttribute("aria-describedby", `${target.id}-hint`);
  document.getElementById(`${target.id}-error`).remove();
});

followOutput();
setTimeout(dropSaid, LONGEST_SAID);
keepFresh();
if (main.querySelector("[data-searched]")) searchOn();
const editor = document.getElementById("editor");
if (editor) previewAsTyped(editor);
