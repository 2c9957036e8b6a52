// The lists beside the plan.

const percent = (share) => `${Math.round(100 * share)}%`;
const expanded = new Set();
const byTitle = new Intl.Collator(undefined, { numeric: true });
const ORDERS = {
  name: (a, b) => byTitle.compare(a.title, b.title),
  largest: (a, b) => b.area - a.area,
  smallest: (a, b) => a.area - b.area,
};

function bytes(count) {
  const power = Math.min(4, Math.max(0, Math.floor(Math.log10(count * 1.0005) / 3)));
  return `${+(count / 1000 ** power).toPrecision(3)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

// Shows the first rows, and the rest on request. With no `empty` text, an empty list is hidden.
function fillList(section, rows, empty, most = 6) {
  const list = byId(section).querySelector("ul, ol");
  byId(section).hidden = !rows.length && !empty;
  const items = rows.map((row) => html("li", {}, ...[row].flat()));
  const showAll = () => {
    expanded.add(section);
    list.replaceChildren(...items);
    (items[most].querySelector("button") ?? filled(items[most], { tabindex: -1 }, [])).focus();
  };
  const more = html("li", {}, button("all", showAll, `Show all ${items.length}`));
  const shown = items.length <= most + 1 || expanded.has(section) ? items : [...items.slice(0, most), more];
  keepingFocus(list, () => list.replaceChildren(...(items.length ? shown : [html("li", {}, note(empty ?? ""))])));
}

function markPicked(item) {
  for (const row of byId("lists").querySelectorAll("li > button")) row.setAttribute("aria-current", row.dataset.key === item?.id);
}

function showRemarks(page) {
  const rows = (kind) => page.floor.level.remarks.filter((one) => one.kind === kind).map((remark) =>
    button(remark.id, () => page.visit(remark),
      remark.number ? html("span", { class: `rank ${kind}` }, String(remark.number)) : html("i", { class: remark.change }),
      html("span", {}, html("b", {}, isolated(page.named(remark.where))), ": ", remark.text)));
  fillList("queries", rows("query"), "Nothing on this storey asks for another scan.", 3);
  fillList("checks", rows("check"), null, 3);
  fillList("changes", rows("change"), null, 4);
}

// Those that no longer fit come first, so that they are never folded away.
function showCorrections(page) {
  const corrections = page.corrections.sort((a, b) => Boolean(b.problem) - Boolean(a.problem));
  const rows = corrections.map((one) => {
    const problem = one.problem ? [html("span", { class: "problem" }, `Not applied: ${one.problem}`)] : [];
    const row = button(one.id, () => page.visit(one),
      html("span", { class: "rank correction" }, String(one.number)), html("span", {}, one.text, ...problem));
    const undo = button(`undo ${one.id}`, () => page.session.edit("undo", String(one.number)), "Undo");
    return page.session ? [row, filled(undo, { "aria-label": `Undo correction ${one.number}` }, [])] : row;
  });
  fillList("corrections", rows, null, Math.max(3, corrections.filter((one) => one.problem).length));
  byId("undo").setAttribute("aria-disabled", !corrections.length);
}

// A search covers every storey, and minds neither case nor accents.
function showSpaces(page) {
  const plain = (text) => text.normalize("NFKD").replace(/\p{Diacritic}/gu, "").toLowerCase().replaceAll("_", " ");
  const wanted = plain(byId("search").value).trim();
  const spaces = (wanted ? page.data.levels : [page.floor.level]).flatMap((level) => level.features)
    .filter((one) => isSpace(one) && [one.title, one.id].some((text) => plain(text).includes(wanted)));
  const rows = spaces.sort(ORDERS[byId("order").value]).map((space) => {
    const remarks = [space.level !== page.floor.level.index && `Level ${space.level}`, space.status === "inferred" && "inferred"];
    const size = [...remarks.filter(Boolean), space.areaText].join(", ");
    return button(space.id, () => page.visit(space), isolated(space.title), html("span", { class: "end" }, size));
  });
  fillList("spaces", rows, wanted ? "No space has such a name or id." : "No space is closed by walls yet.", 8);
  markPicked(page.picked);
}

function showDevices({ devices, session }, colours) {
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
  fillList("devices", rows, session ? "No device has reported yet." : "No device took part in this run.");
}

function showGrammar(rules) {
  const widest = Math.max(...rules.map((rule) => rule.widths.reduce((sum, width) => sum + width)));
  const rows = rules.map((rule) => [
    html("div", { class: "rooms" }, ...rule.widths.map((width) =>
      html("span", { style: `width: ${(100 * width) / widest}%` }, `${width.toFixed(2)} m`))),
    note(`Measured ${rule.count === 1 ? "once" : `${rule.count} times`}, and expected of ${percent(rule.share)} of unseen rooms.` +
      (rule.followers && ` Likely next door: ${rule.followers}.`)),
  ]);
  fillList("grammar", rows, "Nothing was learned here. Any inferred room rests on widths that were given or built in.", 4);
}

function showAside(page) {
  const placeable = (device) => page.data.session?.unplaced.filter((one) => one.device === device) ?? [];
  const placing = (one, index, all) => button(`place ${one.recording}`, () => page.tools.use("place", new Placing(page, one)),
    all.length > 1 ? `Show recording ${index + 1} over the plan` : "Show it over the plan");
  fillList("aside", page.data.aside.map(([device, reason]) => [html("b", {}, device), note(reason), ...placeable(device).map(placing)]));
}
