// The selection's facts and, in `comnsense view`, the corrections that it can take.

function showDetails(page) {
  const { picked: item, session } = page;
  const details = byId("details");
  const panel = page.tools.placing?.panel;
  details.classList.toggle("open", Boolean(item || panel));
  if (panel) return panel[0].isConnected || details.replaceChildren(...panel);
  const parts = item
    ? [heading(page, item), ...(session && item.status ? correctionsFor(page, item) : []), factList(item), ...linkFrom(page, item)]
    : introduction(page);
  keepingFocus(details, () => details.replaceChildren(...parts));
}

function introduction({ session }) {
  const editing = [
    "Pick a space to name it, merge it or change its kind. Pick a wall or door, then drag it to move it.",
    "Wall, Door and Split draw a line between two points. Each correction is saved at once, and can be undone.",
  ];
  return ["Pick a room, wall or door for its size, who measured it and how surely.", ...(session ? editing : [])].map(note);
}

function heading(page, item) {
  const drawn = item.edited && item.status === "measured" && !item.facts.some(([name]) => name === "Measured by");
  const badges = [!drawn && item.status, item.edited && "edited"].filter(Boolean);
  const close = filled(button("close", () => page.pick(), "×"), { "aria-label": "Clear the selection" }, []);
  return html("h2", {}, isolated(item.title), ...badges.map((name) => html("span", { class: `badge ${name}` }, name)), close);
}

const factList = ({ facts }) =>
  html("dl", {}, ...facts.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));

// From a thing to check, to the feature that is in doubt.
function linkFrom(page, remark) {
  const feature = page.floor.level.features.find((one) => one.id === remark.feature);
  return feature ? [html("p", {}, button("feature", () => page.visit(feature), "Pick ", isolated(feature.title)))] : [];
}

function correctionsFor(page, item) {
  const { session, tools } = page;
  const remove = button("remove", () => session.edit("remove", item.id), "Remove");
  const field = (attributes) => html("input", { name: "text", autocomplete: "off", "data-key": `field ${item.id}`, ...attributes });
  const form = (action, input, submit) =>
    onSubmit(html("form", { class: "row" }, input, html("button", { "data-key": "submit" }, submit)), ({ text }) =>
      session.edit(action, item.id, text.value.trim()));
  if (isMovable(item)) {
    const metres = field({ required: "", placeholder: "Metres", "aria-label": "Metres to move it along the arrow; negative for the other way" });
    return [filled(form("move", metres, "Move"), {}, [remove]), note("Drag it, or type how far it goes along the arrow.")];
  }
  if (!isSpace(item)) return [html("div", { class: "row" }, remove)];
  const other = item.kind === "room" ? "hallway" : "room";
  const start = (tool) => () => {
    tools.use(tool);
    byId("map").focus();
  };
  return [
    form("name", field({ value: item.name, dir: "auto", placeholder: "Name", "aria-label": "Name" }), "Save"),
    html("div", { class: "row wrap" },
      button("merge", start("merge"), "Merge…"),
      button("kind", () => session.edit("kind", item.id, other), `Make ${other}`),
      remove),
  ];
}
