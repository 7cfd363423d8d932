// Highlights the active parts of datapath.svg. Every value comes from the recording.

// A condition is terms that must all hold: `LD.PC`, `PCMUX=BUS`, `!MIO.EN`.
function evaluateCondition(condition, conditions) {
  return (condition ?? "").split(" ").filter(Boolean).every((term) => {
    const [name, choice] = term.replace("!", "").split("=");
    return (choice ? conditions[name] === choice : Boolean(conditions[name])) !== term.startsWith("!");
  });
}

class Datapath {
  constructor(recording) {
    this.recording = recording;
    this.figure = getElement("datapath");
    const selectAll = (selector) => [...this.figure.querySelectorAll(selector)];
    for (const element of selectAll(`[data-edition]:not([data-edition="${recording.edition}"])`)) {
      element.remove();
    }
    // Wires overlap, so an active one is a copy, drawn above the idle ones. The idle wires are
    // stroked as one path, which keeps a shared segment from looking thicker.
    const wires = selectAll("#wires path").map((wire) => {
      const copy = getElement("lit-wires").appendChild(wire.cloneNode());
      wire.removeAttribute("id");
      return copy;
    });
    this.wiresInto = Map.groupBy(wires, (wire) => wire.dataset.to);
    const d = wires.map((wire) => wire.getAttribute("d")).join("");
    getElement("wires").before(createSvg("path", { id: "idle-wires", d }));
    this.tags = selectAll(".tags text").map((text) => {
      const [x, y] = ["x", "y"].map((name) => Number(text.getAttribute(name)));
      const background = createSvg("rect", { x: x - 26, y: y - 9, width: 52, height: 18 });
      const tag = createSvg("g", { class: text.classList.value });
      text.replaceWith(tag);
      tag.append(background, text);
      return { tag, on: getElement(text.dataset.on), condition: text.dataset.if };
    });
    this.loaders = selectAll("[data-load]");
    this.texts = selectAll("[data-show]");
    this.loadLabels = selectAll(".loads text");
    this.lit = new Set();
  }

  // Returns every part and wire upstream of a loading register or an open gate.
  findActiveParts(conditions) {
    const lit = new Set();
    const markInputs = (part) => {
      lit.add(part);
      for (const wire of this.wiresInto.get(part.id) ?? []) {
        const sources = wire.dataset.from.split(" ").map(getElement);
        const isBlocked = sources.some((source) => !evaluateCondition(source.dataset.open, conditions));
        if (lit.has(wire) || isBlocked || !evaluateCondition(wire.dataset.if, conditions)) continue;
        lit.add(wire);
        for (const source of sources) {
          if (source.closest(".registers")) lit.add(source);
          else markInputs(source);
        }
      }
    };
    for (const part of this.loaders) {
      const loads = evaluateCondition(part.dataset.load, conditions);
      part.classList.toggle("loading", loads && Boolean(part.closest(".registers")));
      if (loads) markInputs(part);
    }
    const gates = Object.keys(conditions).filter((name) => name.startsWith("Gate"));
    if (gates.some((name) => conditions[name])) markInputs(getElement("bus"));
    return lit;
  }

  showCycle(index, signals) {
    const { devices, output } = this.recording;
    const control = this.recording.getControlWord(index);
    const selected = devices[signals.MAR] ?? "memory";
    const conditions = { ...control, "IR[5]": getBit(signals.IR, 5), AT: selected, R: signals.R };

    const lit = this.findActiveParts(conditions);
    for (const element of [...this.lit, ...lit]) element.classList.toggle("lit", lit.has(element));
    this.lit = lit;
    for (const { tag, on, condition } of this.tags) {
      tag.classList.toggle("lit", lit.has(on) && evaluateCondition(condition, conditions));
    }
    for (const label of this.loadLabels) {
      label.classList.toggle("lit", evaluateCondition(label.dataset.if, conditions));
    }

    const access = `${control["R.W"] ? "write" : "read"} ${formatHex(signals.MAR)}, R=${signals.R}`;
    const lastPrinted = output[this.recording.countPrinted(index - 1) - 1];
    // A small register that is about to change shows its old value and its new one.
    const next = this.recording.getSignals(index + 1) ?? signals;
    const formatChange = (format) => [...new Set([format(signals), format(next)])].join("→");
    const mode = formatChange(({ PSR }) => getBit(PSR, 15));
    const textByName = {
      ALUK: lit.has(getElement("alu")) ? `ALU: ${control.ALUK}` : "ALU",
      states: `state ${signals.state} → ${signals.next_state}`,
      access: lit.has(getElement("memory")) ? access : "",
      selected: control["MIO.EN"] ? selected : "",
      Priv: ["0 supervisor", "1 user"][mode] ?? mode,
      Priority: formatChange(({ PSR }) => (PSR >> 8) & 7),
      N: formatChange(({ PSR }) => getBit(PSR, 2)),
      Z: formatChange(({ PSR }) => getBit(PSR, 1)),
      P: formatChange(({ PSR }) => getBit(PSR, 0)),
      INT: signals.INT,
      BEN: formatChange(({ BEN }) => BEN),
      ACV: formatChange(({ ACV }) => ACV),
      DR: `DR ${signals.DR}`,
      SR1: `SR1 ${signals.SR1}`,
      Table: formatChange(({ Table }) => formatHex(Table, 2)),
      Vector: formatChange(({ Vector }) => formatHex(Vector, 2)),
      "INMUX.out": signals.R ? formatHex(signals["INMUX.out"]) : "wait",
      MCR: formatHex(signals["MCR.run"] << 15),
      DDR: formatHex(lastPrinted ?? 0),
    };
    for (const text of this.texts) {
      setText(text, textByName[text.dataset.show] ?? formatHex(signals[text.dataset.show]));
    }
    this.markRegisters({
      SR1: lit.has(getElement("sr1-out")) && signals.SR1,
      SR2: lit.has(getElement("sr2-out")) && signals.IR & 7,
      DR: Boolean(control["LD.REG"]) && signals.DR,
    });
  }

  markRegisters(roles) {
    [...getElement("register-rows").children].forEach((row, number) => {
      const names = Object.keys(roles).filter((role) => roles[role] === number);
      setText(row.querySelector(".role"), names.join(" ").replace("SR1 SR2", "SR1,2"));
      row.classList.toggle("lit", names.length > 0);
      row.classList.toggle("loading", names.includes("DR"));
    });
  }

  // Whether a mux or the ALU affects the cycle that was last shown.
  isUsed(name) {
    const parts = { ALUK: ["alu"], PSRMUX: ["priv-mux", "priority-mux", "cc-mux"] };
    const ids = parts[name] ?? [name.toLowerCase().replace(".", "-")];
    return ids.some((id) => this.lit.has(getElement(id)));
  }
}
