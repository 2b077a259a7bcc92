// Keeping controls still while the page changes around them. There are three rules.
//
// 1. While the pointer is on a row, that row and all above it keep their order and height. One that has gone stays
//    behind, greyed and dead, and new ones come below.
// 2. A control that has just appeared, moved or changed its meaning takes no click for half a second. This covers a
//    finger, and a pointer that is still on its way.
// 3. The second click of a double click does nothing.

const SETTLE_MS = 500;
const CONTROLS = "button, a[href], summary";
const calm = matchMedia("(prefers-reduced-motion: reduce)");
let pointer = null;

addEventListener("pointermove", (event) => (pointer = event.pointerType === "touch" ? null : [event.clientX, event.clientY]));
document.documentElement.addEventListener("pointerleave", () => (pointer = null));
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button, a[href]")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

const pointedAt = () => pointer && document.elementFromPoint(...pointer);

export const pointedControl = () => pointedAt()?.closest(CONTROLS);

export function settle(control) {
  control.animate({ pointerEvents: ["none", "none"] }, SETTLE_MS);
}

// Rearranges `fresh`, and gives a function that puts the sizes back once it has been patched in.
function hold(fresh) {
  const heights = new Map();
  const rows = [];
  for (let row = pointedAt(); (row = row?.closest("[data-list] > *")); row = row.parentElement) rows.unshift(row);
  for (const row of rows) {
    const list = fresh.getElementById(row.parentElement.id);
    const siblings = [...row.parentElement.children];
    const above = siblings.slice(0, siblings.indexOf(row));
    list?.prepend(...[...above, row].map((old) => fresh.getElementById(old.id) ?? ghost(old)));
    for (const old of row.matches(".item") ? [...above, row] : above) heights.set(old.id, old.getBoundingClientRect().height);
  }
  const scrolled = rows.map((row) => [row.parentElement, row.parentElement.scrollTop]).filter(([, top]) => top);
  return () => {
    for (const [id, height] of heights) {
      Object.assign(document.getElementById(id)?.style ?? {}, { height: `${height}px`, overflow: "hidden" });
    }
    // A list that got shorter below the pointer would scroll back.
    for (const [list, top] of scrolled) {
      list.style.setProperty("--reach", `${top + list.clientHeight}px`);
      list.scrollTop = top;
    }
  };
}

function ghost(row) {
  const copy = row.cloneNode(true);
  copy.classList.add("gone");
  for (const element of [copy, ...copy.querySelectorAll("[style]")]) element.removeAttribute("style");
  for (const button of copy.querySelectorAll("button")) button.ariaDisabled = "true";
  return copy;
}

function survey(root) {
  const seen = (control) => [control, { meaning: JSON.stringify(control.dataset), box: control.getBoundingClientRect() }];
  return new Map([...root.querySelectorAll(CONTROLS)].map(seen));
}

// Runs `patch`, which makes `root` like the document `fresh`. `expected` means that the reader asked for it.
export function change(root, fresh, patch, { holding, expected }) {
  const keepSizes = holding ? hold(fresh) : () => {};
  const before = expected ? null : survey(root);
  const tops = [...root.querySelectorAll("[data-glide]")].map((row) => [row, row.offsetTop]);
  patch(keepSizes);
  if (expected) return;
  for (const [control, { meaning, box }] of survey(root)) {
    const was = before.get(control);
    if (was?.meaning !== meaning || Math.hypot(was.box.x - box.x, was.box.y - box.y) > 3) settle(control);
  }
  const moved = calm.matches ? [] : tops.map(([row, top]) => [row, top - row.offsetTop]);
  for (const [row, by] of moved) if (by) row.animate({ translate: [`0 ${by}px`, "0 0"] }, { duration: 300, easing: "ease" });
}
