// The small panels: registers, call stack, stack words, watch expressions and breakpoints.

import { getBreakpointClass } from "./editor.js";
import { listen, request } from "./socket.js";
import { createButton, createCell, createIconButton, markChange, renderList, setCell, showDialog, updateProperties } from "./widgets.js";

const CC_MASK = 0b111;
const formatWord = (word) => `${formatHex(word)} ${toSigned(word)}`;

export class RegisterPanel {
  // `handlers` has showAddress(address) and findLastWrite(name).
  constructor(handlers) {
    this.rows = {};
    for (const name of ["R0", "R1", "R2", "R3", "R4", "R5", "R6", "R7", "PC", "PSR"]) {
      const cells = (name[0] === "R" ? ["hex", "decimal"] : ["hex"]).map((notation) =>
        createCell(`${name} ${notation}`, notation, (text) => request("assign_value", { target: name, text, notation })));
      const follow = () => handlers.showAddress(this.rows[name].word);
      const title = name === "PSR" ? createHtml("b", {}, name) : createButton({ title: `Show the memory that ${name} points to` }, follow, name);
      const row = createHtml("div", { class: "register", "data-register": name }, title, ...cells);
      if (name[0] === "R") row.append(createIconButton("history", `Who last wrote ${name}?`, () => handlers.findLastWrite(name)));
      this.rows[name] = Object.assign(getElement("registers").appendChild(row), { cells });
    }
    this.codes = [..."NZP"].map((text) =>
      createButton({ title: `Set the condition codes to ${text}` }, () => request("assign_value", { target: "CC", text, notation: "code" }), text));
    this.codeRow = createHtml("div", { class: "register codes", "data-register": "CC" }, createHtml("b", {}, "CC"), ...this.codes);
    getElement("registers").append(this.codeRow);
  }

  showFrame({ registers, conditionCodes, mode }) {
    for (const { location, word, old } of registers) {
      const row = Object.assign(this.rows[location], { word });
      row.cells.forEach((cell, index) => setCell(cell, index ? toSigned(word) : formatHex(word)));
      const changedBits = old === null ? 0 : old ^ word;
      markChange(row, (location === "PSR" ? changedBits & ~CC_MASK : location !== "PC" && changedBits) ? old : null);
      if (location === "PSR") this.codeRow.classList.toggle("changed", Boolean(changedBits & CC_MASK));
    }
    for (const button of this.codes) updateProperties(button, { ariaPressed: String(conditionCodes.includes(button.textContent)) });
    setText(getElement("mode"), mode);
  }
}

export class StackPanels {
  // `handlers` has showAddress(address) and showPosition([name, line]).
  constructor(handlers) {
    this.handlers = handlers;
    listen("callStack", (stack) => this.showCallStack(stack));
  }

  showCallStack({ frames, isComplete }) {
    const { showPosition, showAddress } = this.handlers;
    renderList(getElement("calls"), [frames, isComplete], () => [
      ...frames.map(({ name, address, position }) => createButton(
        { class: "line", title: position?.join(":") ?? "" },
        () => (position ? showPosition(position) : showAddress(address)),
        createHtml("b", {}, name), createHtml("i", {}, position ? `line ${position[1]}` : formatHex(address)))),
      ...(isComplete ? [] : [createHtml("p", {}, "There may be more calls.")]),
    ]);
  }

  showFrame({ stack, registers, activity }) {
    if (activity === "running" || activity === "waiting") {
      renderList(getElement("calls"), null, () => [createHtml("p", {}, "Pause to see the calls.")]);
    }
    const pointers = [6, 5].map((number) => registers[number]).filter(({ word }) => word);
    renderList(getElement("stack"), [stack, pointers], () => stack.map(({ location, word, old }, index) => {
      const names = pointers.filter((pointer) => pointer.word === location).map((pointer) => pointer.location);
      const isGap = index > 0 && stack[index - 1].location !== location - 1;
      const row = createButton({ class: `line${isGap ? " gap" : ""}${names.length ? " pointed" : ""}` }, () => this.handlers.showAddress(location),
        createHtml("em", {}, names.join(" ")), createHtml("i", {}, formatHex(location)), createHtml("b", {}, formatHex(word)), createHtml("span", {}, String(toSigned(word))));
      markChange(row, old);
      return row;
    }));
  }
}

export class WatchPanel {
  constructor() {
    getElement("watch-form").addEventListener("submit", async (event) => {
      event.preventDefault();
      await request("add_watch", { text: getElement("watch").value });
      getElement("watch").value = "";
    });
  }

  showFrame({ watches }) {
    const list = getElement("watches");
    renderList(list, watches.map(({ text }) => text), () => watches.map(({ text }) => createHtml("div", { class: "line" },
      createHtml("b", {}, text), createHtml("span"),
      createIconButton("close", `Remove ${text}`, () => request("delete_watch", { text })))));
    for (const [index, { words, error, isCut, isChanged }] of watches.entries()) {
      const row = list.children[index];
      setText(row.children[1], error ?? (words.length > 1 ? words.map(toSigned).join(", ") + (isCut ? ", …" : "") : formatWord(words[0])));
      row.classList.toggle("changed", Boolean(isChanged));
    }
  }
}

export class BreakpointPanel {
  items = [];

  showFrame({ breakpoints }) {
    this.items = breakpoints;
    renderList(getElement("breakpoints"), breakpoints, () => breakpoints.map((item) => createHtml("div", { class: "line" },
      createHtml("span", { class: getBreakpointClass(item) + (item.isWatchpoint ? " watchpoint" : "") }),
      createButton({ title: item.error || "Edit" }, () => this.editItem(item),
        createHtml("b", {}, item.isWatchpoint ? `write to ${item.location}` : item.location),
        createHtml("i", {}, item.error || (item.condition && `if ${item.condition}`))),
      createIconButton("close", `Remove ${item.location}`, () => request("delete_breakpoint", { number: item.number })))));
  }

  findAtLine(name, line) {
    return this.items.find(({ position }) => position?.[0] === name && position[1] === line);
  }

  toggleItem(item, location, is_watchpoint = false) {
    return item ? request("delete_breakpoint", { number: item.number }) : request("add_breakpoint", { location, is_watchpoint });
  }

  toggleAtLine(name, line) {
    return this.toggleItem(this.findAtLine(name, line), [name, line]);
  }

  toggleAtAddress(address, isWatchpoint) {
    const item = this.items.find((item) => item.address === address && item.isWatchpoint === isWatchpoint);
    return this.toggleItem(item, formatHex(address), isWatchpoint);
  }

  editAtLine(name, line) {
    this.editItem(this.findAtLine(name, line) ?? { location: `${name}:${line}`, position: [name, line] });
  }

  editItem(item = {}) {
    const fields = showDialog("breakpoint-dialog", async ({ kind, location, condition }) => {
      const is_watchpoint = kind.value === "watchpoint";
      const isSameLine = item.position && location.value === item.location && !is_watchpoint;
      await request("add_breakpoint", { location: isSameLine ? item.position : location.value, condition: condition.value, is_watchpoint });
      if (item.number) await request("delete_breakpoint", { number: item.number });
    });
    fields.kind.value = item.isWatchpoint ? "watchpoint" : "breakpoint";
    fields.location.value = item.location ?? "";
    fields.condition.value = item.condition ?? "";
    (item.location ? fields.condition : fields.location).focus();
  }
}
