// Reads the keys and the first standard gamepad, and repeats what they ask for. It runs in a hidden frame.
const page = window.parent;
const KEYS = {
  KeyW: [1, 0, 0], ArrowUp: [1, 0, 0], KeyS: [-1, 0, 0], ArrowDown: [-1, 0, 0],
  KeyQ: [0, 1, 0], KeyE: [0, -1, 0],
  KeyA: [0, 0, 1], ArrowLeft: [0, 0, 1], KeyD: [0, 0, -1], ArrowRight: [0, 0, -1],
};
const DEAD_ZONE = 0.15;
const held = new Set();
const id = Math.random().toString(36).slice(2);
let moving = false;
let count = 0;
const notice = page.document.createElement("div");
notice.textContent = "This browser does not know your gamepad's layout, so it cannot drive. Try its XInput mode.";
notice.style = "position:fixed;left:12px;bottom:72px;z-index:999;padding:6px;font:13px sans-serif;background:#ffd43b;color:#000";
notice.hidden = true;
page.document.body.append(notice);

function wish() {
  // Only the standard mapping promises which axis is which.
  const pads = [...page.navigator.getGamepads?.() ?? []].filter(Boolean);
  const axes = pads.find(pad => pad.mapping === "standard")?.axes ?? [];
  notice.hidden = !pads.length || axes.length > 0;
  const stick = [1, 2, 0].map(i => (Math.abs(axes[i]) > DEAD_ZONE && !page.document.hidden ? -axes[i] : 0));
  return stick.map((share, i) => [...held].reduce((sum, code) => sum + KEYS[code][i], share));
}

function send() {
  const [ahead, left, turn] = wish();
  const wanted = Boolean(ahead || left || turn);
  if (wanted || moving) {
    page.fetch(`drive?ahead=${ahead}&left=${left}&turn=${turn}&count=${++count}&page=${id}`,
               { headers: { "X-Console": "1" }, cache: "no-store" }).catch(() => {});
  }
  moving = wanted;
}

function onKey(event) {
  // A list that is open takes every key, and a slider or a number takes the arrows.
  const busy = event.code.startsWith("Arrow")
    ? "[data-expanded], input:not([type=checkbox], [aria-haspopup]), [role=slider]"
    : "[data-expanded]";
  const typing = event.target.matches?.(busy);
  const down = event.type === "keydown";
  if (!(event.code in KEYS) || (down && (typing || event.ctrlKey || event.metaKey))) return;
  event.preventDefault();
  event.stopImmediatePropagation(); // or the camera would fly too
  down ? held.add(event.code) : held.delete(event.code);
  if (!event.repeat) send();
}

page.addEventListener("keydown", onKey, true);
page.addEventListener("keyup", onKey, true);
page.addEventListener("blur", () => { held.clear(); send(); });
setInterval(send, 100);
page.document.body.dataset.driving = "ready";
