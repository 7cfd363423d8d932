// The source. Only the visible rows are in the document, so a long program costs no more.

class SourcePanel {
  constructor(recording, player) {
    this.recording = recording;
    this.box = getElement("source");
    this.list = getElement("source-rows");
    this.used = new Set(recording.instructions.map((instruction) => instruction.row));
    this.box.addEventListener("scroll", () => this.drawRows());
    new ResizeObserver(() => this.scrollToCurrent()).observe(this.box);
    addClickListener(this.list, "row", (row) => {
      const { size, label_address } = recording.rows[row];
      const hasAddress = size > 0 || label_address !== null;
      player.jumpTo(this.findNextUse(player.index, row),
        hasAddress ? undefined : "This line has no instruction or data");
    });
  }

  // The next time that a row runs or, failing that, is read or written. A label on a line of its
  // own stands for the word at its address.
  findNextUse(index, row) {
    const { recording } = this;
    const { address, size, label_address } = recording.rows[row];
    const accessesRow = (cycle) => {
      const accessed = recording.columns.MAR[cycle];
      return accessed === label_address || (accessed >= address && accessed < address + size);
    };
    const runsRow = (step) => !step.interrupt && (step.row === row || step.address === label_address);
    return recording.findNextStep(index, runsRow)
      ?? recording.findNext(recording.accesses, index, accessesRow);
  }

  showCycle(index, signals, step) {
    if (step.row === this.current) return;
    this.current = step.row;
    const { files, rows } = this.recording;
    setText(getElement("file"),
      step.row === null ? "none for this address" : files[rows[step.row].file]);
    this.scrollToCurrent();
  }

  get rowHeight() {
    return parseFloat(getComputedStyle(this.list).lineHeight);
  }

  scrollToCurrent() {
    const { box, rowHeight } = this;
    this.list.style.height = `${this.recording.rows.length * rowHeight}px`;
    const top = this.current * rowHeight - box.scrollTop;
    const hidden = top < rowHeight || top > box.clientHeight - 2 * rowHeight;
    if (hidden && this.current !== null) {
      box.scrollTop = Math.round(this.current - (0.4 * box.clientHeight) / rowHeight) * rowHeight;
    }
    this.drawRows();
  }

  drawRows() {
    const { box, rowHeight } = this;
    const first = Math.floor(box.scrollTop / rowHeight);
    const rows = this.recording.rows.slice(first, first + box.clientHeight / rowHeight + 2);
    this.list.style.paddingTop = `${first * rowHeight}px`;
    this.list.replaceChildren(...rows.map((row, n) => this.drawRow(row, first + n)));
  }

  drawRow({ number, address, size, text }, row) {
    if (number === 0) return createHtml("div", { class: "file" }, text);
    const [, code, comment] = text.match(/^((?:[^;"]|"(?:\\.|[^"\\])*"?)*)(.*)$/s);
    const kind = row === this.current ? "current" : this.used.has(row) ? "used" : "";
    return createHtml("div", { "data-row": row, class: kind, title: text },
      createHtml("i", {}, String(number ?? "")),
      createHtml("b", {}, size ? formatHex(address) : ""),
      code, createHtml("em", {}, comment));
  }
}
