// The selection's facts and, in `comnsense view`, the corrections that it can take.

function showDetails(page) {
  const { picked: item, session } = page;
  const details = byId("details");
  const panel = page.tools.placing?.panel;
  details.classList.toggle("open", Boolean(item || panel));
  if (panel) return panel[0].isConnected || details.replaceChildren(...panel);
  const parts = item
    ? [heading(page, item), html("div", { id: "actions" }, ...(session ? correctionsFor(page, item) : []), ...linkFrom(page, item)), factList(page, item)]
    : introduction(page);
  keepingFocus(details, () => details.replaceChildren(...parts));
}

function introduction({ session }) {
  const editing = [
    "Pick a space and type to name it. Pick a wall or door, then drag it, or one of the wall's corners.",
    "Wall, Door and Split draw a line between two points, and More has the other tools. Each correction is saved at once, and can be undone.",
  ];
  return ["Pick a room, wall or door for its size, who measured it and how surely.", ...(session ? editing : [])].map(note);
}

function heading(page, item) {
  const drawn = item.edited && item.status === "measured" && !item.facts.some(([name]) => name === "Measured by");
  const badges = [!drawn && item.status, item.edited && "edited"].filter(Boolean);
  const close = filled(button("close", () => page.pick(), "×"), { "aria-label": "Clear the selection" }, []);
  const down = filled(button("down", () => byId("actions").scrollIntoView(), "Correct"), { id: "to-actions" }, []);
  const marks = badges.map((name) => html("span", { class: `badge ${name}` }, name));
  return html("h2", {}, isolated(item.title), ...marks, ...(page.session && item.status ? [down] : []), close);
}

const factList = (page, { facts }) =>
  html("dl", {}, ...facts.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, page.named(value))]));

// From a thing to check, to the feature that is in doubt.
function linkFrom(page, remark) {
  const feature = page.floor.level.features.find((one) => one.id === remark.feature);
  return feature ? [html("p", {}, button("feature", () => page.visit(feature), "Pick ", isolated(feature.title)))] : [];
}

// A name that was typed is saved when the user goes elsewhere.
function saveName({ session }) {
  const input = byId("details").querySelector("[name=name]");
  if (!input || input.value === input.defaultValue) return;
  input.defaultValue = input.value;
  session.edit("name", input.dataset.id, input.value.trim());
}

const field = (item, name, attributes) => html("input", { name, autocomplete: "off", "data-key": `${name} ${item.id}`, ...attributes });
const rowForm = (input, label) => html("form", { class: "row" }, input, html("button", { "data-key": label }, label));

function nameForm(page, item) {
  const input = field(item, "name", { value: item.name, "data-id": item.id, maxlength: 200, dir: "auto", placeholder: "Name", "aria-label": "Name" });
  input.setSelectionRange(0, item.name.length);
  // A new plan takes the field away and puts it back, which is no reason to save.
  input.addEventListener("blur", () => setTimeout(() => input.isConnected && saveName(page)));
  return onSubmit(rowForm(input, "Save"), () => saveName(page));
}

function metresForm({ session }, item, action, label, meaning) {
  const input = field(item, action, { required: "", placeholder: "Metres", "aria-label": meaning, title: meaning });
  return onSubmit(rowForm(input, label), async () => {
    if (await session.edit(action, item.id, input.value.trim())) byId("details").querySelector(`[name=${action}]`)?.form.reset();
  });
}

function correctionsFor(page, item) {
  const { session, tools } = page;
  const row = (...parts) => html("div", { class: "row wrap" }, ...parts.filter(Boolean));
  const edit = (label, action, ...words) => button([action, ...words].join(" "), () => session.edit(action, item.id, ...words), label);
  if (item.kind === "check") return [row(button("dismiss", () => session.edit("dismiss", session.planPoint(item.at)), "Dismiss"))];
  if (!item.status) return [];
  const kinds = [["room", "hallway"], ["wall", "door", "opening"]].find((own) => own.includes(item.kind)) ?? [];
  const merge = () => {
    tools.use("merge");
    byId("map").focus();
  };
  const canConfirm = item.status === "inferred" && (isSpace(item) || isMovable(item));
  const ofADoor = () => [
    edit("Flip hinge", "swing", "hinge"),
    edit("Flip side", "swing", "side"),
    filled(edit("Automatic", "automatic", item.automatic ? "no" : "yes"), { "aria-pressed": item.automatic, "data-key": "automatic" }, []),
  ];
  const lengths = [
    isMovable(item) && metresForm(page, item, "move", "Move", "Metres to move it along the arrow; negative for the other way"),
    item.kind === "wall" && metresForm(page, item, "thickness", "Thickness", "Its thickness in metres"),
  ];
  return [
    "name" in item && nameForm(page, item),
    isMovable(item) && row(...lengths),
    row(
      isSpace(item) && button("merge", merge, "Merge…"),
      ...kinds.filter((kind) => kind !== item.kind).map((kind) => edit(`Make ${kind}`, "kind", kind)),
      canConfirm && edit("Confirm", "confirm"),
      edit("Remove", "remove"),
      ...(item.kind === "door" ? ofADoor() : [])),
  ].filter(Boolean);
}
