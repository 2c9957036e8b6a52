// The keyboard.

const PAN_PIXELS = 60;
const SPACES = ["room", "hallway"];
const OPENINGS = ["door", "opening", "window"];
const FIXTURES = ["column", "stairs", "obstacle", "charger", "parking", "lift", "keep_out"];

function keysOnThePlan(page) {
  const { viewport, tools, session } = page;
  const arrow = (right, down) => (event) =>
    tools.name !== "select" ? tools.nudge(right, down, event) : viewport.pan(PAN_PIXELS * right, PAN_PIXELS * down);
  const tool = (name) => (event) => {
    tools.use(name);
    tools.nudge(0, 0, event);
  };
  const remove = () => page.picked?.status && !tools.isDrawing && session.edit("remove", page.picked.id);
  const enter = (event) => {
    if (tools.name === "select") byId("details").querySelector("input, .row button, p button")?.focus();
    else if (tools.cursor?.raw) tools.tap(tools.cursor.raw, event);
    else tools.nudge(0, 0, event);
  };
  return {
    arrowleft: arrow(-1, 0),
    arrowright: arrow(1, 0),
    arrowup: arrow(0, -1),
    arrowdown: arrow(0, 1),
    "+": () => viewport.zoom(1.5),
    "=": () => viewport.zoom(1.5),
    "-": () => viewport.zoom(1 / 1.5),
    0: () => viewport.fit(),
    n: () => page.visitNext(SPACES, 1),
    p: () => page.visitNext(SPACES, -1),
    w: () => page.visitNext(["wall"], 1),
    q: () => page.visitNext(["wall"], -1),
    d: () => page.visitNext(OPENINGS, 1),
    s: () => page.visitNext(OPENINGS, -1),
    f: () => page.visitNext(FIXTURES, 1),
    g: () => page.visitNext(FIXTURES, -1),
    m: tool("measure"),
    enter,
    ...(session && { l: tool("wall"), o: tool("door"), x: tool("split"), r: tool("room"), delete: remove }),
  };
}

function listenToKeys(page) {
  const keys = keysOnThePlan(page);
  byId("map").addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    const isRepeatedEdit = event.repeat && ["enter", "delete"].includes(key);
    if (!keys[key] || event.ctrlKey || event.metaKey || (event.altKey && key !== "enter")) return;
    event.preventDefault();
    if (!isRepeatedEdit) keys[key](event);
  });
  document.addEventListener("keydown", (event) => {
    if (document.querySelector("dialog[open]") || event.isComposing) return;
    const isTyping = event.target.matches("input:not([type=checkbox], [type=range])") && event.target.value !== event.target.defaultValue;
    if (event.key === "Escape") {
      if (byId("details").contains(event.target)) event.target.form?.reset();
      page.back();
    } else if (page.session && !isTyping && event.key === "z" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      if (!event.repeat) page.session.undo();
    }
  });
  for (const [id, key] of [["zoom-in", "+"], ["zoom-out", "-"], ["fit", "0"]]) byId(id).addEventListener("click", keys[key]);
}
