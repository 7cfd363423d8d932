// CodeMirror, showing what the server says about the text and the machine. It knows no LC-3 syntax.

import {
  basicSetup, Decoration, EditorState, EditorView, gutter, GutterMarker, hoverTooltip, indentLess,
  indentMore, indentUnit, keymap, Prec, RangeSet, StateEffect, StateField, WidgetType,
} from "./codemirror/index.js";
import { request } from "./socket.js";
import { createButton, renderList } from "./widgets.js";

const DIAGNOSTIC_DELAY = 500; // milliseconds without typing, so that half a word is no error
const EXTRA_LINE_COUNT = 60; // analysed on each side of the viewport
const MAX_NEARBY_LINE_COUNT = 25; // a longer jump centres its line
const TAB_SIZE = 4;

class TextMarker extends GutterMarker {
  constructor(text, className = "", title = "") {
    super();
    Object.assign(this, { text, className, title });
  }

  eq({ text, className, title }) {
    return text === this.text && className === this.className && title === this.title;
  }

  toDOM() {
    return createHtml("span", { class: this.className, title: this.title }, this.text);
  }
}

class Message extends WidgetType {
  constructor(className, message, notes = [], action = null) {
    super();
    Object.assign(this, { className, message, notes, action });
  }

  eq(other) {
    return other.message === this.message && other.className === this.className && `${other.notes}` === `${this.notes}`;
  }

  toDOM() {
    const element = createHtml("span", { class: this.className }, createHtml("b", {}, this.message));
    if (this.action) element.append(createButton({}, this.action.run, this.action.label));
    element.append(...this.notes.map((note) => createHtml("span", {}, note)));
    return element;
  }
}

// A set of ranges that follows edits until the server replaces it.
function defineRanges(isDecoration) {
  const effect = StateEffect.define();
  const field = StateField.define({
    create: () => RangeSet.empty,
    update: (ranges, { changes, effects }) => effects.find((item) => item.is(effect))?.value ?? ranges.map(changes),
    provide: (field) => (isDecoration ? EditorView.decorations.from(field) : []),
  });
  return { field, replace: (ranges) => effect.of(RangeSet.of(ranges, true)) };
}

const [tokens, diagnostics, stopLines] = [true, true, true].map(defineRanges);
const [addresses, breakpoints, arrows] = [false, false, false].map(defineRanges);

const getLine = (doc, number) => doc.line(clamp(number, 1, doc.lines));

function getOffsets(doc, { line, start, end }) {
  const { from, to } = getLine(doc, line);
  return [Math.min(from + start, to), Math.min(from + end, to)];
}

// Inserts spaces up to the next tab stop, or indents the selected lines.
function insertSpaces(view) {
  const { head, empty } = view.state.selection.main;
  if (!empty || view.state.readOnly) return indentMore(view);
  const column = head - view.state.doc.lineAt(head).from;
  view.dispatch(view.state.replaceSelection(" ".repeat(TAB_SIZE - (column % TAB_SIZE))), { userEvent: "input" });
  return true;
}

export class Editor {
  // `handlers` has onEdit(), onGutterClick(line) and onGutterMenu(line).
  constructor(handlers) {
    this.handlers = handlers;
    this.view = new EditorView({ parent: getElement("editor") });
    this.name = null;
    this.problems = [];
    this.editTime = this.analysisDuration = 0;
  }

  createState(text, isReadOnly) {
    const handleGutter = (name) => (view, { from }, event) => {
      event.preventDefault();
      this.handlers[name](view.state.doc.lineAt(from).number);
      return true;
    };
    const domEventHandlers = { click: handleGutter("onGutterClick"), contextmenu: handleGutter("onGutterMenu") };
    const createGutter = (name, { field }, spacer) => gutter({
      class: `${name}-gutter`,
      markers: (view) => view.state.field(field),
      initialSpacer: () => new TextMarker(spacer),
      renderEmptyElements: true,
      domEventHandlers,
    });
    const languageData = [{ autocomplete: (context) => this.complete(context), commentTokens: { line: ";" }, closeBrackets: { brackets: [] } }];
    const extensions = [
      createGutter("breakpoint", breakpoints, ""),
      basicSetup,
      createGutter("address", addresses, "x0000"),
      createGutter("arrow", arrows, ""),
      [tokens, diagnostics, stopLines, addresses, breakpoints, arrows].map(({ field }) => field),
      indentUnit.of(" ".repeat(TAB_SIZE)),
      EditorState.readOnly.of(isReadOnly),
      EditorState.languageData.of(() => languageData),
      EditorView.contentAttributes.of({ "aria-label": "Source" }),
      Prec.low(keymap.of([{ key: "Tab", run: insertSpaces, shift: indentLess }])),
      hoverTooltip((view, offset) => this.createTooltip(offset)),
      EditorView.domEventHandlers({ mousedown: (event, view) => this.followClick(event, view) }),
      EditorView.updateListener.of(({ docChanged, viewportChanged }) => {
        if (docChanged) this.editTime = performance.now();
        if (docChanged) this.handlers.onEdit();
        if (docChanged || viewportChanged) this.scheduleAnalysis();
      }),
    ];
    return EditorState.create({ doc: text, extensions });
  }

  showFile(name, state, scrollPosition) {
    Object.assign(this, { name, editTime: 0, machineKey: null });
    this.view.setState(state);
    if (scrollPosition) this.view.dispatch({ effects: scrollPosition });
    this.showProblems([]);
    this.scheduleAnalysis();
  }

  get cursorLine() {
    return this.view.state.doc.lineAt(this.view.state.selection.main.head).number;
  }

  getPosition(offset) {
    const { number, from } = this.view.state.doc.lineAt(offset);
    return { name: this.name, line: number, column: offset - from };
  }

  // Moves the cursor to a line, and shows that with some context.
  revealLine(number, column = 0) {
    const { doc } = this.view.state;
    const [anchor] = getOffsets(doc, { line: number, start: column, end: column });
    const y = Math.abs(number - this.cursorLine) > MAX_NEARBY_LINE_COUNT ? "center" : "nearest";
    const yMargin = 3 * this.view.defaultLineHeight;
    this.view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y, yMargin }) });
  }

  // One request at a time, and with pauses on a long file, so that analysis never holds up typing.
  scheduleAnalysis() {
    this.isAnalysisDue = true;
    this.analysis ??= (async () => {
      try {
        while (this.isAnalysisDue) {
          await new Promise((resolve) => setTimeout(resolve, Math.min(this.analysisDuration, 200)));
          this.isAnalysisDue = false;
          if (this.name !== null) await this.analyze();
        }
      } finally {
        this.analysis = null;
      }
    })();
  }

  async analyze() {
    const { name, view } = this;
    const [{ doc }, startTime] = [view.state, performance.now()];
    const first_line = Math.max(doc.lineAt(view.viewport.from).number - EXTRA_LINE_COUNT, 1);
    const last_line = doc.lineAt(view.viewport.to).number + EXTRA_LINE_COUNT;
    const result = await request("analyze_file", { name, first_line, last_line }).catch(() => null);
    this.analysisDuration = performance.now() - startTime;
    if (!result || doc !== view.state.doc) return;
    const [marks, markers] = [[], []];
    for (const { number, tokens, address, hint } of result.lines) {
      const { from, to } = doc.line(number);
      for (const [start, end, kind] of tokens) marks.push(Decoration.mark({ class: `token-${kind}` }).range(from + start, from + end));
      if (hint) marks.push(Decoration.widget({ widget: new Message("hint", hint), side: 1 }).range(to));
      if (address !== null) markers.push(new TextMarker(formatHex(address)).range(from));
    }
    view.dispatch({ effects: [tokens.replace(marks), addresses.replace(markers)] });
    clearTimeout(this.diagnosticTimer);
    const delay = result.diagnostics.length ? this.editTime + DIAGNOSTIC_DELAY - performance.now() : 0;
    const problems = view.state.readOnly ? [] : result.diagnostics;
    this.diagnosticTimer = setTimeout(() => doc === view.state.doc && this.showProblems(problems), delay);
  }

  showProblems(problems) {
    this.problems = problems;
    const { doc } = this.view.state;
    const marks = problems.flatMap((problem) => {
      const [from, to] = getOffsets(doc, problem);
      const line = Decoration.line({ class: `${problem.severity}-line` }).range(getLine(doc, problem.line).from);
      return from < to ? [line, Decoration.mark({ class: `underline-${problem.severity}` }).range(from, to)] : [line];
    });
    this.view.dispatch({ effects: diagnostics.replace(marks) });
    const goTo = ({ line, start }) => {
      this.revealLine(line, start);
      this.view.focus();
    };
    renderList(getElement("problems"), problems, () => problems.map((problem) => createHtml("li", {},
      createButton({ class: problem.severity }, () => goTo(problem),
        createHtml("b", {}, `${problem.severity}, line ${problem.line}`),
        new Message("", problem.message, problem.notes).toDOM()))));
  }

  // `markers` are this file's breakpoints. `message` is {line, className, message, notes, action}.
  showMachine(currentLine, markers, message) {
    const key = JSON.stringify([currentLine, markers, message]);
    if (key === this.machineKey) return;
    this.machineKey = key;
    const { doc } = this.view.state;
    const current = currentLine ? [getLine(doc, currentLine).from] : [];
    const lines = current.map((from) => Decoration.line({ class: "current-line" }).range(from));
    if (message) {
      const widget = new Message(`message ${message.className}`, message.message, message.notes, message.action);
      lines.push(Decoration.widget({ widget, block: true, side: 1 }).range(getLine(doc, message.line).to));
    }
    const createMarker = ({ position, condition, error }) => {
      const title = error || (condition ? `Breakpoint if ${condition}` : "Breakpoint");
      return new TextMarker("", getBreakpointClass({ condition, error }), title).range(getLine(doc, position[1]).from);
    };
    this.view.dispatch({ effects: [
      stopLines.replace(lines),
      arrows.replace(current.map((from) => new TextMarker("", "arrow", "The next instruction").range(from))),
      breakpoints.replace(markers.map(createMarker)),
    ] });
  }

  async createTooltip(offset) {
    const [{ doc }, position] = [this.view.state, this.getPosition(offset)];
    const { line, column } = position;
    const problems = this.problems.filter((item) => item.line === line && item.start <= column && column <= item.end);
    const hover = await request("get_hover", position).catch(() => null);
    if (!hover && !problems.length) return null;
    const dom = createHtml("div", { class: "hover" },
      ...problems.map(({ severity, message, notes }) => new Message(`message ${severity}`, message, notes).toDOM()),
      hover?.text ?? "");
    const [pos, end] = getOffsets(doc, hover ?? problems[0]);
    return { pos, end, above: true, create: () => ({ dom }) };
  }

  async complete({ pos, explicit, state }) {
    const result = await request("get_completions", this.getPosition(pos)).catch(() => null);
    if (!result) return null;
    const [from] = getOffsets(state.doc, result);
    const typed = state.sliceDoc(from, pos).toUpperCase();
    // Enter accepts a completion, so none is offered unasked for a whole word or a new label.
    const items = result.items.filter(([label]) => label.toUpperCase().startsWith(typed));
    const isWhole = items.some(([label]) => label.length === typed.length);
    if (!explicit && (!typed || isWhole || result.start === 0)) return null;
    return { from, filter: false, options: items.map(([label, type, detail]) => ({ label, type, detail })) };
  }

  followClick(event, view) {
    if (!(event.ctrlKey || event.metaKey)) return false;
    this.goToDefinition(view.posAtCoords(event, false));
    return true;
  }

  async goToDefinition(offset = this.view.state.selection.main.head) {
    const { line, start } = await request("find_definition", this.getPosition(offset));
    this.revealLine(line, start);
    this.view.focus();
  }
}

export const getBreakpointClass = ({ condition, error }) =>
  `breakpoint${condition ? " conditional" : ""}${error ? " inactive" : ""}`;
