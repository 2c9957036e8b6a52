// The lists beside the plan.

const note = (text) => html("p", { class: "note" }, text);
const percent = (share) => `${Math.round(100 * share)}%`;

function bytes(count) {
  const power = Math.min(4, Math.max(0, Math.floor(Math.log10(count * 1.0005) / 3)));
  return `${+(count / 1000 ** power).toPrecision(3)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

function button(action, ...children) {
  const node = html("button", {}, ...children);
  node.addEventListener("click", action);
  return node;
}

// Shows the first rows, and the rest on request.
function fillList(section, rows, empty, most = 6) {
  const list = byId(section).querySelector("ul, ol");
  const items = rows.map((row) => html("li", {}, ...[row].flat()));
  list.replaceChildren(...(items.length ? items.slice(0, most) : [html("li", {}, note(empty))]));
  if (items.length <= most) return;
  const showAll = () => {
    list.replaceChildren(...items);
    const next = items[most].querySelector("button") ?? filled(items[most], { tabindex: -1 }, []);
    next.focus();
  };
  list.append(html("li", {}, button(showAll, `Show all ${items.length}`)));
}

function showSummary(level) {
  const spaces = level.features.filter((feature) => feature.label);
  const measured = spaces.filter((space) => space.status === "measured");
  const rooms = measured.filter((space) => space.kind === "room").length;
  const area = measured.reduce((sum, space) => sum + space.area, 0);
  const inferred = spaces.length - measured.length;
  byId("summary").textContent =
    `Measured: ${counted(rooms, "room")}, ${counted(measured.length - rooms, "hallway")}, ` +
    `${area.toFixed(0)} m².${inferred ? ` Inferred: ${counted(inferred, "space")}.` : ""}`;
}

function showDetails(item, clear) {
  const details = byId("details");
  details.classList.toggle("open", Boolean(item));
  if (!item) {
    details.replaceChildren(note("Pick a room, wall or door for its size, who measured it and how surely."));
    return;
  }
  const facts = item.facts ?? [["Why", item.reason], ["Stand at", item.stand]];
  const badge = item.status ? [html("span", { class: `badge ${item.status}` }, item.status)] : [];
  const close = filled(button(clear, "×"), { "aria-label": "Clear the selection" }, []);
  details.replaceChildren(
    html("h2", {}, item.name ?? `Query ${item.rank}`, ...badge, close),
    html("dl", {}, ...facts.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)])),
  );
}

function showQueries(level, pick) {
  const rows = level.queries.map((query) =>
    button(() => pick(query), html("span", { class: "rank" }, String(query.rank)), query.reason),
  );
  fillList("queries", rows, "Nothing on this storey asks for another scan.", 3);
}

function showSpaces(level, pick) {
  const rows = level.features.filter((feature) => feature.label).map((space) => {
    const size = space.status === "measured" ? `${space.area.toFixed(1)} m²` : "inferred";
    return button(() => pick(space), space.name, html("span", { class: "end" }, size));
  });
  fillList("spaces", rows, "No space is closed by walls yet.");
}

function showDevices(devices, colours) {
  const rows = devices.map((device) => {
    const { bytes_up: up, bytes_raw: raw } = device;
    const times = raw / up;
    const saving = up && times > 1.05 ? `${(+times.toPrecision(3)).toLocaleString("en")}× less` : "";
    const heading = html("div", { class: "row" },
      html("i", { style: `--colour: ${colours.get(device.name)}` }),
      html("b", {}, device.name),
      html("span", { class: "end" }, saving));
    const scans = counted(device.scans, "scan");
    if (!up) return [heading, note(`${scans}; no upload counted in this run.`)];
    if (!raw) return [heading, note(`${bytes(up)} sent; ${scans}.`)];
    const dropped = device.frames_dropped ? `, ${counted(device.frames_dropped, "frame")} dropped` : "";
    return [
      heading,
      html("div", { class: "bar" }, html("div", { style: `width: ${100 / times}%` })),
      note(`${bytes(up)} sent for ${bytes(raw)} sensed; ${scans}${dropped}.`),
    ];
  });
  fillList("devices", rows, "No device took part in this run.");
}

function showGrammar(rules) {
  const widest = Math.max(...rules.map((rule) => rule.widths.reduce((sum, width) => sum + width)));
  const rows = rules.map((rule) => [
    html("div", { class: "row" }, html("b", {}, rule.name), html("span", { class: "end" }, `prior ${percent(rule.prior)}`)),
    html("div", { class: "rooms" }, ...rule.widths.map((width) =>
      html("span", { style: `width: ${(100 * width) / widest}%` }, `${width.toFixed(2)} m`))),
    note(`Then ${rule.followers}`),
  ]);
  fillList("grammar", rows, "Too few rooms along a hallway to learn from.", 4);
}

function showAside(aside) {
  byId("aside").hidden = !aside.length;
  fillList("aside", aside.map(([device, reason]) => [html("b", {}, device), note(reason)]), "");
}
