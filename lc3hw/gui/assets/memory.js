// All 65,536 words in one scrolling grid. Only the rows near the viewport are in the document.

import { getBreakpointClass } from "./editor.js";
import { request } from "./socket.js";
import { createButton, createCell, createIconButton, markChange, setCell } from "./widgets.js";

const WORD_COUNT = 0x10000;
const EXTRA_ROW_COUNT = 6; // on each side of the viewport
const NOTATIONS = ["hex", "decimal", "character", "instruction"];

export class MemoryPanel {
  // `handlers` has toggleBreakpoint, toggleWatchpoint and findLastWrite, each of an address.
  constructor(handlers) {
    Object.assign(this, { handlers, rows: new Map(), history: [], selected: null, address: null });
    this.scroller = getElement("memory-scroller");
    this.list = getElement("memory-rows");
    this.scroller.addEventListener("scroll", () => this.requestRows());
    new ResizeObserver(() => this.handleResize()).observe(this.scroller);
    this.list.addEventListener("keydown", (event) => this.moveFocus(event));
    this.list.addEventListener("focusin", ({ target }) => this.selectRow(target.closest(".memory-row").address));
    getElement("jump-form").addEventListener("submit", async (event) => {
      event.preventDefault();
      this.jumpTo(await request("resolve_address", { text: getElement("jump").value }));
      getElement("jump").select();
    });
    getElement("jump-to-pc").addEventListener("click", () => this.jumpTo(this.pc));
    getElement("jump-back").addEventListener("click", () => {
      this.scrollTo(this.history.pop());
      getElement("jump-back").disabled = !this.history.length;
    });
  }

  isVisible(address) { return address >= this.first && address < this.first + this.rowCount; }

  // The row height depends on the window, and a hidden panel loses its scroll position.
  handleResize() {
    if (!this.scroller.clientHeight) return;
    this.rowHeight = parseFloat(getComputedStyle(this.list).lineHeight);
    this.rowCount = Math.floor(this.scroller.clientHeight / this.rowHeight);
    this.scrollTo(this.first ?? 0x3000);
  }

  scrollTo(first) {
    this.first = clamp(first, 0, WORD_COUNT - 1);
    this.scroller.scrollTop = this.first * this.rowHeight;
    this.requestRows();
  }

  jumpTo(address) {
    this.history.push(this.first);
    getElement("jump-back").disabled = false;
    this.selectRow(address);
    this.scrollTo(address - 1);
  }

  requestRows() {
    if (!this.scroller.clientHeight || !this.rowHeight) return;
    this.first = Math.round(this.scroller.scrollTop / this.rowHeight);
    const [first, count] = [Math.max(this.first - EXTRA_ROW_COUNT, 0), this.rowCount + 2 * EXTRA_ROW_COUNT];
    if (`${[first, count]}` === this.requestKey) return;
    this.requestKey = `${[first, count]}`;
    request("show_memory", { first, count }).catch(() => {});
  }

  // Only the selected row is in the tab order.
  selectRow(address) {
    this.selected = address;
    const tabStop = this.rows.has(address) ? address : this.first;
    for (const row of this.rows.values()) {
      row.classList.toggle("selected", row.address === address);
      if (row.isTabStop === (row.address === tabStop)) continue;
      row.isTabStop = row.address === tabStop;
      for (const control of row.controls) control.tabIndex = row.isTabStop ? 0 : -1;
    }
  }

  moveFocus(event) {
    const offset = { ArrowUp: -1, ArrowDown: 1, PageUp: -this.rowCount, PageDown: this.rowCount }[event.key];
    if (!offset) return;
    event.preventDefault();
    const row = event.target.closest(".memory-row");
    const address = clamp(row.address + offset, 0, WORD_COUNT - 1);
    this.focusColumn = row.controls.indexOf(event.target);
    this.selectRow(address);
    if (!this.isVisible(address)) this.scrollTo(this.first + offset);
    this.restoreFocus();
  }

  restoreFocus() {
    const control = this.rows.get(this.selected)?.controls[this.focusColumn];
    control?.focus({ preventScroll: true });
    if (control) this.focusColumn = null;
  }

  createRow(address) {
    const [{ handlers }, name] = [this, formatHex(address)];
    const marker = createButton({ class: "marker", "aria-label": `Breakpoint at ${name}`, title: "Breakpoint" }, () => handlers.toggleBreakpoint(address), createHtml("span"));
    const cells = NOTATIONS.map((notation) => createCell(`${name} ${notation}`, notation,
      (text) => request("assign_value", { target: address, text, notation })));
    const actions = [
      createIconButton("follow", "Follow this pointer", async (event) => {
        this.jumpTo(await request("follow_pointer", { address }));
        if (event.detail === 0) this.focusColumn = 1 + cells.length; // pressed from the keyboard
        this.restoreFocus();
      }),
      createIconButton("history", "Who last wrote this word?", () => handlers.findLastWrite(address)),
      createIconButton("watch", "Stop when this word is written", () => handlers.toggleWatchpoint(address)),
    ];
    const label = createHtml("span", { class: "label" });
    const row = createHtml("div", { class: "memory-row", role: "row", "aria-rowindex": address + 2, "data-address": name },
      marker, createHtml("span", { class: "address", role: "rowheader" }, name), label, ...cells, createHtml("span", { class: "actions" }, ...actions));
    row.style.setProperty("--address", address);
    return Object.assign(row, { address, marker, label, cells, controls: [marker, ...cells, ...actions] });
  }

  showFrame({ memory, registers, breakpoints, activity, address, stopCount, stop }) {
    this.pc = registers.find(({ location }) => location === "PC").word;
    const addresses = new Set(memory.map(({ location }) => location));
    for (const [key, row] of this.rows) {
      if (addresses.has(key) || row.contains(document.activeElement)) continue;
      row.remove();
      this.rows.delete(key);
    }
    for (const { location, word, old, label, character, instruction, isCode } of memory) {
      if (!this.rows.has(location)) {
        const next = [...this.list.children].find((row) => row.address > location) ?? null;
        this.rows.set(location, this.list.insertBefore(this.createRow(location), next));
      }
      const row = this.rows.get(location);
      const [breakpoint, watchpoint] = [false, true].map((kind) => breakpoints.find((item) => item.address === location && item.isWatchpoint === kind));
      const isCurrent = activity !== "running" && (location === this.pc || location === address);
      const key = JSON.stringify([word, old, label, instruction, isCode, isCurrent, breakpoint, watchpoint]);
      if (key === row.renderedKey) continue;
      row.renderedKey = key;
      [formatHex(word), toSigned(word), character, instruction].forEach((text, index) => setCell(row.cells[index], text));
      setText(row.label, label);
      row.label.title = label;
      markChange(row, old);
      row.marker.firstChild.className = breakpoint ? getBreakpointClass(breakpoint) : "";
      row.classList.toggle("watched", Boolean(watchpoint));
      row.classList.toggle("data", !isCode);
      row.classList.toggle("current", isCurrent);
    }
    this.selectRow(this.selected);
    this.restoreFocus();
    if (activity === "running" || stopCount === this.stopCount) return;
    // The view follows the program, unless the user has gone to look elsewhere.
    const isFollowing = this.address === null || this.isVisible(this.address) || stop.kind === "entry" && address !== this.address;
    if (isFollowing && !this.isVisible(address)) this.scrollTo(address - 2);
    Object.assign(this, { address, stopCount });
  }
}
