// A space's label is always large enough to read. It says less where there is less room.

const LABEL_METRES = 0.4;
const LABEL_PIXELS = [11, 17];
const LINE_SPACING = 1.2;
const ruler = html("canvas").getContext("2d");
ruler.font = "bold 100px Helvetica, Arial, sans-serif";

// In ems. Bold is the wider, so it does for every line.
const textWidth = (text) => ruler.measureText(text).width / 100;

// The two lines that are most alike in length, if the name has a space to break at.
function wrapped(name) {
  const breaks = [...name.matchAll(/ /g)].map((match) => match.index);
  const at = breaks.sort((a, b) => Math.abs(2 * a - name.length) - Math.abs(2 * b - name.length))[0];
  return at ? [name.slice(0, at), name.slice(at + 1)] : [name];
}

function abridged(space) {
  if (!space.name) return [space.title.replace("Room ", "").replace("Hallway ", "H")];
  const letters = [...new Intl.Segmenter().segment(space.name)].map((part) => part.segment);
  return [24, 16, 11, 8, 6, 4, 2].filter((most) => most < letters.length)
    .map((most) => `${letters.slice(0, most).join("").trimEnd()}…`);
}

class Label {
  constructor(space) {
    Object.assign(this, space.label);
    this.text = svg("g");
    this.node = pinned(space.label.at, this.text);
    this.setText(space);
  }

  setText(space) {
    this.name = space.name;
    const names = space.name ? [[space.title], wrapped(space.title)] : [[space.title]];
    const details = space.status === "inferred" ? [["inferred", space.areaText], ["inferred"]] : [[space.areaText]];
    const layout = (name, rest, turned) =>
      ({ name, rest, turned, width: Math.max(...[...name, ...rest].map(textWidth)) + 0.4 });
    const whole = (turned) => [...details, []].flatMap((rest) => names.map((name) => layout(name, rest, turned)));
    const short = abridged(space).map((text) => layout([text], [], false));
    this.layouts = [...whole(false), ...whole(true), ...short];
  }

  fit(pixel) {
    const [least, most] = LABEL_PIXELS;
    const wanted = Math.round(Math.min(Math.max(LABEL_METRES / pixel, least), most));
    for (const layout of this.layouts) {
      const [across, up] = layout.turned ? [...this.room].reverse() : this.room;
      const height = (layout.name.length + layout.rest.length) * LINE_SPACING;
      const size = Math.min(wanted, Math.floor(Math.min(across / layout.width, up / height) / pixel));
      if (size >= least) return this.show(layout, size);
    }
    this.show(null, 0);
  }

  // What it covers on the screen, as `Taken` holds it.
  box(pixel) {
    const { name, rest, turned, width } = this.layout;
    const sides = [width, (name.length + rest.length) * LINE_SPACING].map((ems) => (ems * this.size) / 2);
    const [across, up] = turned ? sides.reverse() : sides;
    const [cos, sin] = [Math.cos, Math.sin].map((part) => Math.abs(part((this.angle * Math.PI) / 180)));
    return [...this.at.map((part) => part / pixel), across * cos + up * sin, across * sin + up * cos];
  }

  show(layout, size) {
    if (layout === this.layout && size === this.size) return;
    Object.assign(this, { layout, size });
    const lines = layout ? [...layout.name, ...layout.rest] : [];
    const turn = layout?.turned ? (this.angle < -5 ? 90 : -90) : 0;
    filled(this.text, { transform: `rotate(${this.angle + turn})`, "font-size": size }, []);
    this.text.replaceChildren(...lines.map((line, index) => svg("text", {
      class: index < layout.name.length ? "name" : "",
      y: (index - (lines.length - 1) / 2) * LINE_SPACING * size,
    }, line)));
  }
}
