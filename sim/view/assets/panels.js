// The panels beside the figure: the instruction, registers, memory and control word.

const MAX_TRAIL_CYCLES = 10000; // faulty microcode can stay in one instruction for ever
const MAX_TRAIL_STATES = 24;
const MAX_ACCESS_COUNT = 12;

class InstructionPanel {
  constructor(recording, player) {
    this.recording = recording;
    addClickListener(getElement("trail"), "index", (index) => player.jumpTo(index));
  }

  showCycle(index, signals, step) {
    const { states, columns } = this.recording;
    setText(getElement("address"), formatHex(step.address));
    setText(getElement("instruction"), step.text);
    setText(getElement("word"),
      step.word === null ? "" : formatBinary(step.word, 16).match(/.{4}/g).join(" "));
    setText(getElement("state"), signals.state);
    setText(getElement("next-state"), `${signals.state} → ${signals.next_state}`);
    getElement("transfer").replaceChildren(
      ...states[signals.state].transfers.map((transfer) => createHtml("span", {}, transfer)));

    const starts = []; // of each run of one state
    const end = Math.min(step.end, index + MAX_TRAIL_CYCLES);
    for (let cycle = Math.max(step.start, index - MAX_TRAIL_CYCLES); cycle < end; cycle++) {
      if (!starts.length || columns.state[cycle] !== columns.state[cycle - 1]) starts.push(cycle);
    }
    const current = starts[countUpTo(starts, index) - 1];
    const from = Math.max(starts.indexOf(current) + 1 - MAX_TRAIL_STATES, 0);
    getElement("trail").replaceChildren(...starts.slice(from, from + MAX_TRAIL_STATES).map((cycle) =>
      createHtml("a", {
        "data-index": cycle,
        class: cycle === current ? "current" : cycle < index ? "passed" : "",
        title: states[columns.state[cycle]].transfers.join(", "),
      }, String(columns.state[cycle]))));
  }
}

class RegisterPanel {
  constructor(recording) {
    this.recording = recording;
    const names = ["R0", "R1", "R2", "R3", "R4", "R5", "R6", "R7", "PC", "IR", "PSR", "CC"];
    const createCells = (list, listNames) => listNames.map((name) => [name, getElement(list).appendChild(
      createHtml("div", {}, createHtml("b", {}, name), createHtml("span"), createHtml("i")))]);
    this.cells = [...createCells("register-list", names),
      ...createCells("memory-registers", ["MAR", "MDR"]),
      ...createCells("added-registers", recording.added_registers)];
    [[, this.busCell]] = createCells("memory-registers", ["BUS"]);
  }

  showCycle(index, signals) {
    const control = this.recording.getControlWord(index);
    const storesPsr = signals.R && control["R.W"] && this.recording.devices[signals.MAR] === "PSR";
    const loading = {
      [`R${signals.DR}`]: control["LD.REG"],
      PC: control["LD.PC"],
      IR: control["LD.IR"],
      MAR: control["LD.MAR"],
      MDR: control["LD.MDR"],
      PSR: storesPsr || control["LD.Priv"] || control["LD.Priority"] || control["LD.CC"],
      CC: storesPsr || control["LD.CC"],
    };
    const formatCodes = ({ PSR }) => [..."NZP"].filter((_, n) => getBit(PSR, 2 - n)).join("") || "-";
    const next = this.recording.getSignals(index + 1);
    for (const name of this.recording.added_registers) {
      loading[name] = control[`LD.${name}`] || (next && next[name] !== signals[name]);
    }
    for (const [name, cell] of this.cells) {
      const formatValue = (cycle) => (name === "CC" ? formatCodes(cycle) : formatHex(cycle[name]));
      const decimal = /^R\d$/.test(name) ? `#${toSigned(signals[name])}` : "";
      setText(cell.children[1], formatValue(signals));
      setText(cell.children[2], loading[name] && next ? `→${formatValue(next)}` : decimal);
      cell.classList.toggle("loading", Boolean(loading[name]));
    }
    const gate = Object.keys(control).find((name) => name.startsWith("Gate") && control[name]);
    setText(this.busCell.children[1], gate ? formatHex(signals.BUS) : "idle");
    setText(this.busCell.children[2], gate?.slice("Gate".length) ?? "");
    this.busCell.classList.toggle("driven", Boolean(gate));
  }
}

class MemoryPanel {
  constructor(recording, player) {
    this.recording = recording;
    addClickListener(getElement("accesses"), "index", (index) => player.jumpTo(index));
  }

  // The latest accesses, newest first.
  showCycle(index) {
    const { accesses, devices, labels } = this.recording;
    const count = countUpTo(accesses, index);
    const latest = accesses.slice(Math.max(count - MAX_ACCESS_COUNT, 0), count).reverse();
    getElement("accesses").replaceChildren(...latest.map((cycle) => {
      const { write, address, word, fetch } = this.recording.getAccess(cycle);
      const kind = `${write ? "write" : "read"}${cycle === index ? " current" : ""}`;
      return createHtml("div", { "data-index": cycle, class: kind, title: write ? "Written" : "Read" },
        createHtml("span", {}, `${formatHex(address)} ${write ? "←" : "→"} ${formatHex(word)} `),
        createHtml("i", {}, fetch ? "fetch" : devices[address] ?? labels[address] ?? ""));
    }));
  }
}

class ControlWordPanel {
  constructor(recording, datapath) {
    this.recording = recording;
    this.datapath = datapath;
    const createGroup = (title) => createHtml("div", {}, createHtml("i", {}, title));
    const groups = { sequencer: createHtml("div"), "LD.": createGroup("LD."),
      Gate: createGroup("Gate"), muxes: createHtml("div"), others: createHtml("div") };
    this.cells = recording.fields.map((field) => {
      const { name, width, choices } = field;
      const [prefix] = name.match(/^(LD\.|Gate|)/);
      const cell = createHtml("span", { "data-signal": name }, name.slice(prefix.length));
      const characterCount = Math.max(width, ...choices.map((choice) => choice.length));
      if (!prefix) cell.append(createHtml("b", { style: `width: ${characterCount}ch` }));
      const isSequencerField = ["IRD", "COND", "J"].includes(name);
      const group = prefix || (isSequencerField ? "sequencer" : choices.length ? "muxes" : "others");
      return [field, groups[group].appendChild(cell)];
    });
    getElement("control-word").append(...Object.values(groups));
  }

  showCycle(index) {
    const control = this.recording.getControlWord(index);
    for (const [{ name, width, choices, added }, cell] of this.cells) {
      const value = control[name];
      const code = choices.length ? choices.indexOf(value) : value;
      const isSelector = !added && name !== "COND" && (choices.length > 0 || name === "Set.Priv");
      const on = isSelector ? this.datapath.isUsed(name) : name === "J" ? !control.IRD : code > 0;
      cell.classList.toggle("on", on);
      const title = `${name} = ${formatBinary(code, width)}`;
      if (cell.title !== title) cell.title = title;
      const text = choices[code] ?? formatBinary(code, width);
      if (cell.lastElementChild) setText(cell.lastElementChild, text);
    }
  }
}
