// Every node is made here. Strings become text nodes, so users' text is never read as markup.

const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS(byId("map").namespaceURI, tag), attributes, children);

const note = (text) => html("p", { class: "note" }, text);

// A name that runs from right to left must not reorder the words around it.
const isolated = (text) => html("bdi", {}, text);

// Its children are measured in pixels, whatever the zoom.
const pinned = (at, ...children) =>
  svg("g", { transform: `translate(${at.join(" ")})` }, svg("g", { class: "pin" }, ...children));

// A double click acts once: by its second half, another button may lie under the pointer.
const onClick = (node, action) => node.addEventListener("click", (event) => event.detail > 1 || action());

// The key lets `keepingFocus` find the button again.
function button(key, action, ...children) {
  const node = html("button", { type: "button", "data-key": key }, ...children);
  onClick(node, action);
  return node;
}

function onSubmit(form, action) {
  form.addEventListener("click", (event) => event.detail > 1 && event.target.matches("button") && event.preventDefault());
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    action(form.elements);
  });
  return form;
}

// A menu whose choices stay is left alone, as it may be open.
function offer(select, choices) {
  if (JSON.stringify([...select.options].map((option) => option.value)) === JSON.stringify(choices.map(([value]) => value))) return;
  select.replaceChildren(...choices.map(([value, text]) => html("option", { value }, text)));
}

// Rebuilds a part of the page without losing the keyboard's place in it, or what was being typed.
function keepingFocus(part, rebuild) {
  const before = part.contains(document.activeElement) ? document.activeElement : null;
  rebuild();
  if (!before || before.isConnected) return;
  const after = [...part.querySelectorAll("[data-key]")].find((node) => node.dataset.key === before.dataset.key);
  (after ?? byId("map")).focus({ preventScroll: true });
  if (after?.localName !== "input" || after.type !== "text") return;
  if (before.value !== before.defaultValue) after.value = before.value;
  after.setSelectionRange(before.selectionStart, before.selectionEnd);
}

function tell(text, isError = false) {
  byId("status").textContent = text;
  byId("status").classList.toggle("error", isError);
}

const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const isSpace = (item) => Boolean(item?.label);

// Neighbouring devices get far-apart hues.
const deviceColour = (index) => `hsl(${(212 + index * 137.5) % 360} 75% 38%)`;

// Points are [x, y], in metres.
const minus = (a, b) => [a[0] - b[0], a[1] - b[1]];
const along = (from, direction, metres) => [from[0] + direction[0] * metres, from[1] + direction[1] * metres];
const dot = (a, b) => a[0] * b[0] + a[1] * b[1];
const cross = (a, b) => a[0] * b[1] - a[1] * b[0];
const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const towards = (a, b) => minus(b, a).map((part) => part / apart(a, b));
const between = (a, b) => along(a, minus(b, a), 0.5);
const endsOf = ({ ends }) => [ends.slice(0, 2), ends.slice(2)];
const pathThrough = (...points) => `M${points.flat().join(" ")}`;
