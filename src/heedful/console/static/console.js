// The server draws the page. This asks for each new drawing, patches it in, keeps the clocks running, and sends actions.

const view = new URLSearchParams(location.search);
const headers = { authorization: `Bearer ${view.get("key")}` };
const $ = (id) => document.getElementById(id);
const live = $("live");
const calm = matchMedia("(prefers-reduced-motion: reduce)");
let skew = live.dataset.now - Date.now() / 1000;
let following, toastTimer;

// Clocks

function span(seconds) {
  const s = Math.max(0, Math.round(seconds));
  if (s < 100) return `${s} s`;
  if (s < 6000) return `${Math.round(s / 60)} min`;
  return s < 172800 ? `${Math.round(s / 3600)} h` : `${Math.round(s / 86400)} d`;
}

const timeOfDay = new Intl.DateTimeFormat([], { timeStyle: "medium", hourCycle: "h23" });
const dayAndTime = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });

function tick(root) {
  const now = Date.now() / 1000 + skew;
  for (const element of root.querySelectorAll("[data-since], [data-until], [data-clock]")) {
    const { since, until, clock } = element.dataset;
    const format = now - clock > 43200 && element.localName === "time" ? dayAndTime : timeOfDay;
    const words = clock ? format.format(clock * 1000) : span(since ? now - since : until - now);
    if (element.textContent !== words) element.textContent = words;
  }
}

// Patching in place keeps the keyboard's focus, a selection, and whatever is half typed.

const alike = (a, b) => a.nodeName === b.nodeName && a.id === b.id;

function patch(old, fresh) {
  if (!old.attributes) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.matches(".problem")) return;
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && name !== "open" && name !== "aria-busy") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);

  const spare = new Set(old.childNodes);
  let next = old.firstChild;
  const wanted = [...fresh.childNodes].map((child) => {
    const kept = (child.attributes ? [...spare] : [next]).find((each) => spare.has(each) && alike(each, child));
    if (!kept) return child;
    spare.delete(kept);
    next = kept.nextSibling;
    patch(kept, child);
    return kept;
  });
  for (const child of spare) child.remove();
  // Moving an element takes its focus away and unseats its dialog, so the others move around it.
  const anchor = Math.max(0, wanted.findIndex((child) => child.contains(document.activeElement)));
  if (wanted.length && wanted[anchor].parentNode !== old) old.prepend(wanted[anchor]);
  for (let i = anchor; i > 0; i--) if (wanted[i].previousSibling !== wanted[i - 1]) wanted[i].before(wanted[i - 1]);
  for (let i = anchor + 1; i < wanted.length; i++) if (wanted[i - 1].nextSibling !== wanted[i]) wanted[i - 1].after(wanted[i]);
}

function draw(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("live");
  skew = fresh.dataset.now - Date.now() / 1000;
  tick(fresh);
  const list = live.querySelector(".messages");
  const wasAtEnd = list && atEnd(list);
  const places = [...live.querySelectorAll("[data-glide]")].map((row) => [row, row.offsetTop]);
  patch(live, fresh);
  if (wasAtEnd || !list?.isConnected) showNewest();
  for (const [row, top] of calm.matches ? [] : places) {
    if (row.offsetTop !== top) row.animate({ translate: [`0 ${top - row.offsetTop}px`, "0 0"] }, { duration: 300, easing: "ease" });
  }
}

const atEnd = (list, slack = 0) => list.scrollHeight - list.scrollTop - list.clientHeight < 40 + slack;

// The newest message stays in view when the chat is given less room.
let chatHeight = 0;
new ResizeObserver(([{ contentRect }]) => {
  const list = live.querySelector(".messages");
  if (list && atEnd(list, chatHeight - contentRect.height)) showNewest();
  chatHeight = contentRect.height;
}).observe($("chat"));

function showNewest() {
  live.querySelector(".messages")?.scrollTo(0, 1e9);
  // Left to the server, the open chat would change whenever another became the busiest.
  if (!view.get("chat")) view.set("chat", live.dataset.chat);
}

// Each answer comes when something has changed. A hidden page asks for nothing.

async function follow() {
  following?.abort();
  const { signal } = (following = new AbortController());
  for (let seen = -1; !signal.aborted && !document.hidden; ) {
    let trouble = "";
    try {
      const response = await fetch(`live?${view}&seen=${seen}`, { signal });
      const body = await response.text();
      if (response.ok) draw(body);
      else trouble = body;
      seen = live.dataset.version;
    } catch {
      if (signal.aborted) return;
      trouble = "heedful is not answering, so this page is out of date.";
    }
    Object.assign($("offline"), { hidden: !trouble, textContent: trouble });
    if (trouble) await new Promise((resume) => setTimeout(resume, 3000));
  }
}

function look(changes) {
  for (const [name, value] of Object.entries(changes)) value ? view.set(name, value) : view.delete(name);
  history.replaceState(null, "", `?${view}`);
  follow();
}

function open(chat) {
  look({ chat, before: "" });
  if (matchMedia("(max-width: 800px)").matches) $("chat").scrollIntoView();
}

// Actions

function toast(words) {
  $("toast").textContent = words && words[0].toUpperCase() + words.slice(1);
  clearTimeout(toastTimer);
  if (words) toastTimer = setTimeout(toast, 7000, "");
}

async function act(element, fields = {}) {
  const { do: action, chat, name, confirm: question, stay } = element.dataset;
  if (element.ariaBusy || (question && !confirm(question))) return false;
  const dialog = element.closest("dialog");
  const problem = dialog?.querySelector(".problem");
  element.ariaBusy = "true";
  try {
    const body = JSON.stringify({ do: action, chat, name, ...fields });
    const response = await fetch("act", { method: "POST", headers, body });
    if (!response.ok) throw new Error(await response.text());
    const outcome = await response.json();
    problem?.replaceChildren();
    if (stay === undefined && !name) dialog?.close();
    if (outcome.say) toast(outcome.say);
    if (outcome.token) showToken(outcome);
    outcome.open ? open(outcome.open) : follow();
    return true;
  } catch (error) {
    problem ? (problem.textContent = error.message) : toast(error.message);
    return false;
  } finally {
    element.ariaBusy = null;
  }
}

function showToken(outcome) {
  for (const field of $("agent").querySelectorAll("[data-show]")) {
    const value = outcome[field.dataset.show];
    field.value = typeof value === "string" ? value : JSON.stringify(value);
  }
  $("agent").showModal();
}

addEventListener("click", (event) => {
  const target = event.target.closest("button, a, [readonly]");
  if (!target || event.ctrlKey || event.metaKey) return;
  const data = target.dataset;
  if (data.do) act(target);
  else if (data.view) look({ [data.view]: target.value });
  else if (data.dialog) $(data.dialog).showModal();
  else if (data.show) target.select();
  else if ("close" in data) target.closest("dialog").close();
  else if (data.open) {
    event.preventDefault();
    open(data.open);
  }
});

addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const fields = Object.fromEntries(new FormData(form));
  if (!(await act(form, fields))) return;
  const { text } = form.elements;
  if (!text) return form.reset();
  // The next message may have been begun meanwhile.
  if (text.value.startsWith(fields.text)) text.value = text.value.slice(fields.text.length);
  showNewest();
});

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Enter" && target.name === "text" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    target.form.requestSubmit();
  } else if (key === "/" && !target.closest("input, textarea, select, dialog")) {
    event.preventDefault();
    $("search").focus();
  }
});

$("search").addEventListener("input", (event) => look({ search: event.target.value, page: "" }));
document.addEventListener("visibilitychange", follow);
setInterval(tick, 500, live);
tick(live);
showNewest();
follow();
