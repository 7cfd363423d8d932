// Draws the state diagram that diagram.py laid out: in full, and as a map of state numbers.

const LINE_HEIGHT = 14; // as in diagram.py
const MAP_STEP = [24, 7]; // pixels from one point of the lattice to the next
const drawPath = (points) => createSvg("path", { d: `M${points.join("L")}` });

// A small label that sits across the edge of a box, from `x` rightwards (1) or leftwards (-1).
function drawTab(x, y, text, direction, kind) {
  const width = 9 + text.length * (kind === "stub" ? 5 : 7);
  const middle = x + (direction * width) / 2;
  return createSvg("g", { class: kind },
    createSvg("rect", { x: middle - width / 2, y: y - 6.5, width, height: 13, rx: 6.5 }),
    createSvg("text", { x: middle, y }, text));
}

function drawState({ state, opcode, lines, box: [x, y, width, height] }) {
  const top = y + height / 2 - (LINE_HEIGHT * (lines.length - 1)) / 2;
  return createSvg("g", { class: "node", "data-state": state },
    createSvg("rect", { x, y, width, height, rx: 9 }),
    ...lines.map((line, n) => createSvg("text", { x: x + width / 2, y: top + LINE_HEIGHT * n }, line)),
    drawTab(x - 2, y - 1, String(state), 1, "number"),
    ...(opcode ? [drawTab(x + width + 2, y - 1, opcode, -1, "opcode")] : []));
}

function drawArc({ source, target, label, points }, [x, y, width, height], secondStub) {
  const createArc = (...parts) =>
    createSvg("g", { class: "arc", "data-arc": `${source}>${target}` }, ...parts);
  const right = x + width;
  if (source === target) {
    const middle = y + height / 2;
    return createArc(
      createSvg("path", { d: `M${right} ${middle + 10}h8a8 8 0 0 0 0 -16h-8` }),
      createSvg("text", { x: right + 9, y: middle - 17 }, label));
  }
  if (!points.length) {
    const [edge, direction] = secondStub ? [x - 2, 1] : [right + 2, -1];
    const text = label ? `${label}: to ${target}` : `to ${target}`;
    return createArc(drawTab(edge, y + height + 1, text, direction, "stub"));
  }
  const [[x1, y1], [x2]] = points;
  const [dx, dy] = x1 === x2 ? [-11, 9] : [Math.sign(x2 - x1) * 7, -9];
  return createArc(drawPath(points), createSvg("text", { x: x1 + dx, y: y1 + dy }, label));
}

class Diagram {
  constructor(recording, player) {
    this.recording = recording;
    const { size, lattice, nodes, arcs } = recording.diagram;
    const boxOf = Object.fromEntries(nodes.map(({ state, box }) => [state, box]));
    const [full, map] = [getElement("states"), getElement("map")];
    const toMapPoint = (point) => point.map((value, axis) => value * MAP_STEP[axis]);
    full.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
    map.setAttribute("viewBox", `0 -1 ${toMapPoint(lattice).map((extent) => extent + 2).join(" ")}`);

    this.elementsByKey = new Map(); // by "18" for a state and "18>33" for an arc
    const addElement = (key, parent, element) =>
      this.elementsByKey.set(key,
        [...(this.elementsByKey.get(key) ?? []), parent.appendChild(element)]);
    const createLayers = (figure) => [0, 1, 2].map(() => figure.appendChild(createSvg("g")));
    const [[lines, boxes, tabs], [mapLines, mapBoxes]] = [createLayers(full), createLayers(map)];
    const stubbed = new Set();
    for (const arc of arcs) {
      const { source, target, route } = arc;
      const key = `${source}>${target}`;
      addElement(key, route.length ? lines : tabs, drawArc(arc, boxOf[source], stubbed.has(source)));
      if (route.length) {
        addElement(key, mapLines, createSvg("g", { class: "arc" }, drawPath(route.map(toMapPoint))));
      } else if (source !== target) stubbed.add(source);
    }
    for (const node of nodes) {
      const [x, y] = toMapPoint(node.cell);
      addElement(String(node.state), boxes, drawState(node));
      addElement(String(node.state), mapBoxes, createSvg("g",
        { class: "node", "data-state": node.state },
        createSvg("title", {}, `${node.opcode} ${node.lines.join(", ")}`),
        createSvg("rect", { x: x - 12, y: y - 5.5, width: 24, height: 11, rx: 5 }),
        createSvg("text", { x, y }, String(node.state))));
    }
    for (const figure of [full, map]) {
      addClickListener(figure, "state", (state) =>
        player.jumpTo(recording.findNextInState(player.index, state)));
    }
    this.marks = new Map();
  }

  // Highlights this instruction's earlier states and arcs, and the current ones.
  showCycle(index, signals, step) {
    const { state, next_state } = this.recording.columns;
    const marks = new Map();
    for (let cycle = Math.max(step.start, index - MAX_TRAIL_CYCLES); cycle <= index; cycle++) {
      const kind = cycle === index ? "current" : "passed";
      marks.set(String(state[cycle]), kind).set(`${state[cycle]}>${next_state[cycle]}`, kind);
    }
    for (const key of new Set([...this.marks.keys(), ...marks.keys()])) {
      const kind = marks.get(key);
      if (kind === this.marks.get(key)) continue;
      for (const element of this.elementsByKey.get(key)) {
        for (const name of ["passed", "current"]) element.classList.toggle(name, name === kind);
        if (!element.matches(".arc")) continue;
        if (kind) element.parentNode.append(element); // above the arcs that overlap it
        else element.parentNode.prepend(element);
      }
    }
    this.marks = marks;
  }
}
