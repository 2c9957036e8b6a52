// Draws a point to the plan's corners and lines, and failing those to what the sensors saw.

// A line this near to square with its wall is made square.
const SQUARE_SINE = Math.sin((6 * Math.PI) / 180);
// Lines that meet at a flatter angle than this have no telling point in common.
const CROSSING_SINE = 0.2;
// What lies within so many metres of a wall or door is its own evidence, and must not pull it back.
const OWN_EVIDENCE = 0.05;

// The page's paths hold straight lines only: "M x y x y ...", with a "Z" if closed.
function segmentsOf(path) {
  return path.split("M").slice(1).flatMap((part) => {
    const numbers = part.replace("Z", "").split(" ").map(Number);
    if (part.endsWith("Z")) numbers.push(numbers[0], numbers[1]);
    return Array.from({ length: numbers.length / 2 - 1 }, (_, index) => endsOf({ ends: numbers.slice(2 * index, 2 * index + 4) }));
  }).filter(([start, end]) => apart(start, end));
}

function footOn([start, end], point) {
  const direction = towards(start, end);
  return along(start, direction, Math.min(Math.max(dot(minus(point, start), direction), 0), apart(start, end)));
}

// Where the line through `from` meets a segment, if it does.
function crossing(from, direction, segment) {
  const own = towards(...segment);
  const sine = cross(direction, own);
  if (Math.abs(sine) < CROSSING_SINE) return null;
  const point = along(from, direction, cross(minus(segment[0], from), own) / sine);
  return apart(point, footOn(segment, point)) < 1e-3 ? point : null;
}

// A tape runs between faces, and not to a window's symbol or to a wall's assumed back.
// What is drawn meets a wall on the line that the plan holds.
const centreLinesOf = (feature) => (feature.ends ? pathThrough(feature.ends) : "");
const facesOf = (feature) => (feature.kind === "window" ? "" : feature.oneFace ? centreLinesOf(feature) : feature.path);
const centresAndOutlinesOf = (feature) => centreLinesOf(feature) || feature.path;

class Snapping {
  // `linesOf` gives the path by which a feature of the plan attracts a point. Hidden ones do not.
  constructor(floor, linesOf) {
    const shown = floor.level.features.filter((one) => floor.shows(layerOf(one)));
    const [obstacles, planned] = [true, false].map((wanted) => shown.filter((one) => (one.kind === "obstacle") === wanted));
    const { scans, seen } = floor.shows("evidence") ? floor.level : { scans: [], seen: "" };
    this.tiers = [
      ["the plan", planned.map(linesOf), true],
      ["a seen surface", scans.map((scan) => scan.faces), true],
      ["an obstacle", obstacles.map((one) => one.path), false],
      ["the seen floor's edge", [seen], false],
    ].map(([name, paths, hasCorners]) => ({ name, hasCorners, segments: paths.flatMap(segmentsOf) }));
  }

  // The nearest of the places that `candidates` finds on the segments of the first tier with any.
  nearest(point, reach, candidates, tiers = this.tiers) {
    for (const tier of tiers) {
      let best = null;
      for (const segment of tier.segments) {
        for (const at of candidates(segment, tier)) {
          if (at && apart(at, point) < (best?.distance ?? reach)) best = { at, distance: apart(at, point), segment, name: tier.name };
        }
      }
      if (best) return best;
    }
    return null;
  }

  // `first` is the line's other end, as this method gave it.
  snap(point, reach, first) {
    const corners = (segment, tier) => (tier.hasCorners ? segment : []);
    const corner = this.nearest(point, 0.7 * reach, corners, this.tiers.slice(0, 1));
    if (corner) return corner;
    const direction = first && this.squareDirection(first, point, reach);
    if (!direction) return this.onLine(point, reach, corners) ?? { at: point };
    const ahead = along(first.at, direction, dot(minus(point, first.at), direction));
    return this.nearest(ahead, reach, (segment) => [crossing(first.at, direction, segment)]) ?? { at: ahead, name: "a right angle" };
  }

  onLine(point, reach, corners) {
    for (const tier of this.tiers) {
      const found = this.nearest(point, 0.7 * reach, corners, [tier]) ?? this.nearest(point, reach, (segment) => [footOn(segment, point)], [tier]);
      if (found) return found;
    }
    return null;
  }

  // Along or across the nearest line of the plan, if the pointer is close to either.
  squareDirection(first, point, reach) {
    first.guide ??= this.nearest(first.at, Infinity, (segment) => [apart(...segment) > 0.3 && footOn(segment, first.at)])?.segment;
    const [x, y] = first.guide ? towards(...first.guide) : [1, 0];
    const step = minus(point, first.at);
    const slack = Math.min(reach, Math.max(reach / 2, SQUARE_SINE * Math.hypot(...step)));
    return [[x, y], [-y, x]].find((direction) => Math.abs(cross(direction, step)) < slack && Math.abs(dot(direction, step)) > slack);
  }

  // How far to move a line along `direction`, so that its middle or an end lands on something.
  shift(points, direction, metres, reach, parallelTo) {
    const shifts = points.flatMap((point) => {
      const found = this.nearest(along(point, direction, metres), reach, (segment) => {
        const parallel = !parallelTo || Math.abs(cross(towards(...segment), parallelTo)) < SQUARE_SINE;
        return [parallel && crossing(point, direction, segment)];
      });
      return found ? [dot(minus(found.at, point), direction)] : [];
    }).filter((shift) => Math.abs(shift) > OWN_EVIDENCE);
    return shifts.sort((a, b) => Math.abs(a - metres) - Math.abs(b - metres))[0] ?? metres;
  }
}
