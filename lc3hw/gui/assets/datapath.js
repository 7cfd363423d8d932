// The datapath view: the page of `lc3hw view` in a frame, fed one instruction at a time by live.js.

import { request } from "./socket.js";
import { capitalize, downloadFile, showDialog, showNotice } from "./widgets.js";

export class DatapathView {
  // `handlers` has handleKey(event), switchTheme() and onHide().
  constructor(handlers) {
    Object.assign(this, { handlers, isVisible: false, player: null, isBusy: false });
  }

  async setVisible(isVisible) {
    this.isVisible = isVisible;
    document.body.dataset.view = isVisible ? "datapath" : "code";
    getElement("show-code").setAttribute("aria-pressed", !isVisible);
    getElement("show-datapath").setAttribute("aria-pressed", isVisible);
    if (!isVisible) {
      this.player?.pause();
      document.querySelector(".cm-content").focus({ preventScroll: true });
      return this.handlers.onHide();
    }
    await this.recordInstruction();
    this.element?.contentWindow.focus();
  }

  showFrame(frame) {
    this.frame = frame;
    if (!this.isVisible) return;
    this.player?.showActivity(frame.activity);
    if (frame.activity === "stopped" && frame.stopCount !== this.stopCount && !this.isBusy) this.recordInstruction();
  }

  async recordInstruction() {
    if (!this.player) getElement("datapath-view").replaceChildren(createHtml("p", {}, "Building the hardware…"));
    try {
      await this.fetchCycles("record_instruction", { needs_machine: !this.player });
    } catch (error) {
      [this.player, this.element, this.stopCount] = [null, null, this.frame.stopCount];
      getElement("datapath-view").replaceChildren(createHtml("p", { role: "alert" }, capitalize(error.message)));
    }
  }

  // Shows the first cycle of what the server records, and returns why the machine stopped.
  async fetchCycles(method, parameters) {
    this.isBusy = true;
    try {
      const { stopCount, machine, cycles, stop } = await request(method, parameters) ?? {};
      if (machine) await this.createPlayer({ ...machine, ...cycles });
      else if (cycles) this.player.showInstruction(cycles, stopCount === this.stopCount);
      this.stopCount = stopCount;
      return stop;
    } finally {
      this.isBusy = false;
      if (this.frame.stopCount > this.stopCount) setTimeout(() => this.showFrame(this.frame));
    }
  }

  // The drawing depends on the edition and the extensions, so each program gets a new page.
  async createPlayer(data) {
    const link = this.element?.contentWindow.location.hash ?? "";
    this.player?.pause();
    const element = createHtml("iframe", { src: `datapath.html${link}`, title: "The datapath" });
    await new Promise((resolve) => {
      element.addEventListener("load", resolve);
      getElement("datapath-view").replaceChildren(element);
    });
    element.contentWindow.addEventListener("keydown", this.handlers.handleKey, { capture: true });
    this.element = element;
    this.player = element.contentWindow.createPlayer(data, {
      stepInstruction: (is_backward, is_system_visible) =>
        this.isBusy ? null : this.fetchCycles("step_instruction", { is_backward, is_system_visible }),
      typeKeys: async (text) => {
        await request("type_keys", { text });
        if (this.frame.activity === "stopped" && !this.isBusy) await this.recordInstruction();
      },
      showExportDialog: () => this.showExportDialog(),
      switchTheme: this.handlers.switchTheme,
    });
    this.applyTheme();
    element.contentWindow.focus();
  }

  applyTheme() {
    const { theme } = document.documentElement.dataset;
    if (theme && this.element) this.element.contentDocument.documentElement.dataset.theme = theme;
  }

  showExportDialog() {
    showDialog("export-dialog", async ({ count }, suffix) => {
      const { content, summary } = await request("export_cycles", { cycle_count: count.valueAsNumber, is_waveform: suffix === "vcd" });
      downloadFile(`${this.frame.names[0].replace(/\.\w+$/, "")}.${suffix}`, content);
      showNotice(`Exported ${summary}`);
    });
  }
}
