// Dragging the picked wall, door, opening or window, or a wall's corner.

const SMALLEST_DRAG = 0.005; // m

const isAcross = (item) => item?.kind === "wall" || item?.kind === "opening";
const isMovable = (item) => Boolean(item?.ends);

// The way that a positive `move` goes: a wall to its left, and a door along itself.
function moveDirection(item) {
  const [x, y] = towards(...endsOf(item));
  return isAcross(item) ? [y, -x] : [x, y];
}

function handlesOf(item) {
  const [x, y] = moveDirection(item);
  const arrow = svg("path", { d: "M0 0H26M19 -6L26 0L19 6", transform: `rotate(${(Math.atan2(y, x) * 180) / Math.PI})` });
  const corners = isAcross(item) ? endsOf(item).map((end) => pinned(end, svg("circle", { r: 5 }))) : [];
  return [pinned(between(...endsOf(item)), arrow), ...corners];
}

function showGhost([start, end], metres) {
  byId("sketch").replaceChildren(
    svg("path", { class: "ghost", d: pathThrough(start, end) }),
    pinned(between(start, end), svg("text", { y: -14 }, `${Math.abs(metres).toFixed(2)} m`)),
  );
}

// Only what is picked can be dragged, so that panning never moves anything.
function dragOf(page, from, event) {
  const { picked: item, floor, tools } = page;
  const [ends, reach] = [endsOf(item), tools.reach(event)];
  const snapping = new Snapping(floor, (one) => (one === item ? "" : centreLinesOf(one)));
  const corner = ends.findIndex((end) => apart(end, from) < Math.min(reach, apart(...ends) / 3));
  if (isAcross(item) && corner >= 0) return cornerDrag(page, snapping, ends[corner], ends[1 - corner]);
  const isOnIt = floor.itemAt(event.target) === item || apart(from, footOn(ends, from)) <= reach;
  return isOnIt ? lineDrag(page, snapping, item, from) : null;
}

function lineDrag({ session, tools }, snapping, item, from) {
  const [ends, direction] = [endsOf(item), moveDirection(item)];
  let metres = 0;
  return {
    move: (to, event) => {
      metres = dot(minus(to, from), direction);
      if (tools.snaps(event)) {
        metres = isAcross(item)
          ? snapping.shift([between(...ends)], direction, metres, tools.reach(event), towards(...ends))
          : snapping.shift(ends, direction, metres, tools.reach(event));
      }
      showGhost(ends.map((end) => along(end, direction, metres)), metres);
    },
    drop: async () => {
      if (Math.abs(metres) >= SMALLEST_DRAG) await session.edit("move", item.id, metres.toFixed(3));
      tools.draw();
    },
    cancel: () => tools.draw(),
  };
}

function cornerDrag({ session, tools }, snapping, corner, other) {
  const fixed = { at: other, guide: [other, corner] };
  let at = corner;
  return {
    move: (to, event) => {
      at = tools.snaps(event) ? snapping.snap(to, tools.reach(event), fixed).at : to;
      showGhost([other, at], apart(other, at));
    },
    drop: async () => {
      if (apart(at, corner) > 2 * SMALLEST_DRAG) await session.edit("corner", session.planPoint(corner), session.planPoint(at));
      tools.draw();
    },
    cancel: () => tools.draw(),
  };
}
