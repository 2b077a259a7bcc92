// The server draws the page. This asks for each new drawing, patches it in, and sends actions.

// Every file needs the link's key, which a plain import would leave out.
const load = (name) => import(`./${name}.js${new URL(import.meta.url).search}`);
const [clocks, drafts, steady] = await Promise.all(["clocks", "drafts", "steady"].map(load));

const SILENCE_MS = 7000;
const RETRY_MS = 2000;
const $ = (id) => document.getElementById(id);
const live = $("live");
let view = new URLSearchParams(location.search);
let drawn = new URLSearchParams(view);
const headers = { authorization: `Bearer ${view.get("key")}` };
let following, toastTimer;

// Drawing

const messages = () => live.querySelector(".messages");
const atEnd = (list) => list.scrollHeight - list.scrollTop - list.clientHeight < 8;
const differs = (...names) => names.some((name) => (view.get(name) ?? "") !== (drawn.get(name) ?? ""));

// What is typed or unfolded is the reader's, so a drawing leaves it alone.
const callbacks = {
  beforeNodeMorphed: (old) => !(old.dataset && "own" in old.dataset),
  beforeAttributeUpdated: (name) => name !== "open" && name !== "aria-busy" && name !== "tabindex",
};

function draw(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  clocks.set(fresh.getElementById("live").dataset.now);
  clocks.tick(fresh);
  const holding = !differs("search", "circle", "page", "list", "list_page", "turns_before");
  const [restoreScroll, restoreFocus] = [keepScroll(), keepFocus()];
  const patch = (keepSizes) => {
    Idiomorph.morph(live, fresh.getElementById("live"), { callbacks });
    keepSizes();
    drafts.restore(live.querySelector(".composer"));
    restoreFocus();
    restoreScroll();
  };
  steady.change(live, fresh, patch, { holding, expected: !holding || differs("chat", "start") });
  if (differs("circle", "page")) $("board").scrollTo(0, 0);
  keepChat();
  drawn = new URLSearchParams(view);
}

// Left to the server, the open chat would change whenever another became the busiest.
function keepChat() {
  if (view.get("chat") || !live.dataset.chat) return;
  view.set("chat", live.dataset.chat);
  history.replaceState(null, "", `?${view}`);
}

// The message that is being read, or pointed at, stays where it is. Otherwise the newest stays in view.
function keepScroll() {
  const list = messages();
  const pointed = steady.pointedControl()?.closest(".message");
  const top = list?.getBoundingClientRect().top;
  const inView = [...(list?.querySelectorAll(".message") ?? [])].filter((each) => each.getBoundingClientRect().bottom > top);
  const places = (pointed ? [pointed] : inView).map((each) => [each, each.getBoundingClientRect().top]);
  const reading = view.get("start") || (pointed && !differs("start"));
  return () => {
    const [kept, was] = (reading && places.find(([each]) => each.isConnected)) || [];
    if (kept) list.scrollTop += kept.getBoundingClientRect().top - was;
    else messages()?.scrollTo(0, view.get("start") ? 0 : 1e9);
  };
}

// If the focused control goes, its container takes the focus. On the next row's button, Enter would act on another chat.
function keepFocus() {
  const around = [];
  for (let each = document.activeElement; live.contains(each); each = each.parentElement) around.push(each);
  return () => {
    if (document.activeElement !== document.body) return;
    const heir = around.find((each) => each.isConnected);
    if (heir && heir.tabIndex < 0) heir.tabIndex = -1;
    heir?.focus({ preventScroll: true });
  };
}

// Scrolling up pins the window of messages, so that new ones push none out. Coming back to the end lets it go.
function scrolled(list) {
  if (differs("chat", "start") || !list.clientHeight) return;
  if (!view.get("start") && !atEnd(list)) look({ start: list.dataset.start }, "replace");
  else if (view.get("start") && atEnd(list) && !$("later") && list.scrollTop) look({ start: "" }, "replace");
}

addEventListener("scroll", ({ target }) => target === messages() && scrolled(target), { capture: true });
const showNewest = () => view.get("start") || messages()?.scrollTo(0, 1e9);
new ResizeObserver(showNewest).observe($("chat"));

// Following. Each answer comes when something has changed, and a hidden page asks for nothing.

const TROUBLES = {
  silent: "heedful is not answering. It may be frozen or very busy, and this page carries on when it answers.",
  stopped: "heedful has stopped, or cannot be reached. Start it with “heedful run”, and open the new link that it prints.",
  restarted: "heedful has been restarted, so this link has ended. Open the new link that “heedful run” printed.",
};

function setOffline(words) {
  if (words) clocks.stop(live.dataset.now);
  const text = words && `${words} This is how things stood at ${clocks.moment(live.dataset.now)}.`;
  if ($("offline").textContent !== text) Object.assign($("offline"), { hidden: !words, textContent: text });
}

// Gives the answer's text, or throws an error in plain words.
async function ask(path, options = {}) {
  const silence = setTimeout(setOffline, SILENCE_MS, TROUBLES.silent);
  let response, text;
  try {
    response = await fetch(path, { headers, ...options });
    text = await response.text();
  } catch {
    throw new Error(TROUBLES.stopped);
  } finally {
    clearTimeout(silence);
  }
  if (response.ok) return text;
  throw new Error({ 403: TROUBLES.restarted, 413: "That is too long to send." }[response.status] ?? sentence(text));
}

async function follow() {
  following?.abort();
  const { signal } = (following = new AbortController());
  for (let seen = -1; !signal.aborted && !document.hidden; ) {
    const answer = await ask(`live?${view}&seen=${seen}`, { signal }).catch((error) => error);
    if (signal.aborted) return;
    setOffline(answer.message ?? "");
    if (answer.message) {
      await new Promise((resume) => setTimeout(resume, RETRY_MS));
      seen = -1;
    } else {
      draw(answer);
      seen = live.dataset.version;
      live.dispatchEvent(new Event("drawn"));
    }
  }
}

// What the page is looking at is in its address, so Back and a reload both work.
function look(changes, how = "push") {
  for (const [name, value] of Object.entries(changes)) value ? view.set(name, value) : view.delete(name);
  if (`?${view}` !== location.search) history[`${how}State`](null, "", `?${view}`);
  document.body.dataset.pane = view.get("pane") ?? "board";
  follow();
}

const openChat = (chat) => look({ chat, start: "", pane: "chat" });

addEventListener("popstate", () => {
  view = new URLSearchParams(location.search);
  $("search").value = view.get("search") ?? "";
  closeDialogs();
  look({}, "replace");
});

// Dialogs and toasts

const sentence = (words) => words.replace(/^(?!heedful)./, (first) => first.toUpperCase()).replace(/(?<![.?])$/, ".");
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

function showDialog(html) {
  const dialog = document.body.appendChild(make("dialog", { innerHTML: html }));
  dialog.ariaLabel = dialog.querySelector("h2").textContent;
  dialog.addEventListener("close", () => dialog.remove());
  clocks.tick(dialog);
  dialog.showModal();
  dialog.querySelectorAll("[data-action]").forEach(steady.settle);
}

function closeDialogs() {
  for (const dialog of [...document.querySelectorAll("dialog")].reverse()) dialog.close();
}

// A toast that offers Undo stays until it is dismissed, or another comes.
function toast(words, undo) {
  clearTimeout(toastTimer);
  $("toast").replaceChildren(...(words ? [make("span", { textContent: words })] : []));
  if (undo) {
    const buttons = [make("button", { textContent: "Undo" }), make("button", { textContent: "×", ariaLabel: "Dismiss" })];
    buttons[0].dataset.action = JSON.stringify(undo);
    buttons[1].onclick = () => toast("");
    $("toast").append(...buttons);
    buttons.forEach(steady.settle);
  } else if (words) toastTimer = setTimeout(toast, 8000, "");
}

// Actions

// Runs one request at a time for a control, and shows why if it fails.
async function attempt(control, work) {
  if (control.ariaBusy || control.ariaDisabled) return false;
  const problem = control.closest("dialog")?.querySelector(".problem");
  problem?.replaceChildren();
  control.ariaBusy = "true";
  try {
    // Nothing is sent to a frozen bot, which would carry the action out at some unknown later time.
    if (!$("offline").hidden) throw new Error(`Nothing was done. ${$("offline").textContent}`);
    await work();
    return true;
  } catch (error) {
    problem ? (problem.textContent = error.message) : toast(error.message);
    return false;
  } finally {
    control.ariaBusy = null;
  }
}

function act(control, fields = {}) {
  const { action, do: verb, chat, name, number, warn } = control.dataset;
  const body = action ?? JSON.stringify({ do: verb, chat, name, number, warn: warn !== undefined, ...fields });
  return attempt(control, async () => {
    const outcome = JSON.parse(await ask("act", { method: "POST", body }));
    if (outcome.dialog) return showDialog(outcome.dialog);
    const wasInToast = $("toast").contains(document.activeElement);
    closeDialogs();
    if (outcome.say) toast(outcome.say, outcome.undo);
    if (wasInToast) $("chat").focus();
    outcome.open ? openChat(outcome.open) : follow();
  });
}

addEventListener("click", (event) => {
  const control = event.target.closest("button, a, [readonly]");
  if (!control || (control.href && (event.ctrlKey || event.metaKey || event.shiftKey))) return;
  const data = control.dataset;
  if (data.open || "skip" in data) event.preventDefault();
  if (data.do || data.action) act(control);
  else if (data.dialog) attempt(control, async () => showDialog(await ask(`dialog/${data.dialog}?${new URLSearchParams({ ...data })}`)));
  else if (data.view) look(Object.fromEntries(new URLSearchParams(data.view)), data.view.startsWith("start") ? "replace" : "push");
  else if (data.open) openChat(data.open);
  else if (data.copy) attempt(control, () => copy(control));
  else if ("latest" in data) look({ start: "" }, "replace");
  else if ("close" in data) control.closest("dialog").close();
  else if ("skip" in data) $("chat").focus();
  else if (control.readOnly) control.select();
});

async function copy(button) {
  const field = button.parentElement.querySelector("textarea");
  field.select();
  await navigator.clipboard.writeText(field.value).catch(() => {
    throw new Error("The browser would not copy it. It is selected, so press Ctrl+C.");
  });
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const fields = Object.fromEntries(new FormData(form));
  const { text } = form.elements;
  if (!(await act(form, fields)) || !text) return;
  // The next message may have been begun meanwhile.
  if (text.value.startsWith(fields.text)) text.value = text.value.slice(fields.text.length);
  drafts.save(form);
  if (form.isConnected) look({ start: "" }, "replace");
});

addEventListener("input", ({ target }) => {
  if (target.id === "search") look({ search: target.value, circle: "", page: "" }, "replace");
  else if (target.form?.matches(".composer")) drafts.save(target.form);
});

async function openFirstMatch() {
  while (differs("search")) await new Promise((resume) => live.addEventListener("drawn", resume, { once: true }));
  const chat = live.dataset.named || live.querySelector(":is(#knocks, .circle, #shut) li:not(.gone) [data-open]")?.dataset.open;
  if (chat) openChat(chat);
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.isComposing) return;
  if (key === "Enter" && event.repeat && target.matches("button")) {
    event.preventDefault();
  } else if (key === "Enter" && target.name === "text" && !event.shiftKey) {
    event.preventDefault();
    target.form.requestSubmit();
  } else if (key === "Enter" && target.id === "search" && target.value.trim()) {
    openFirstMatch();
  } else if (key === "/" && !target.closest("input, textarea, select, dialog")) {
    event.preventDefault();
    $("search").focus();
  }
});

document.addEventListener("visibilitychange", follow);
clocks.set(live.dataset.now);
setInterval(clocks.tick, 500, live);
clocks.tick(live);
drafts.restore(live.querySelector(".composer"));
keepChat();
drawn = new URLSearchParams(view);
showNewest();
follow();
