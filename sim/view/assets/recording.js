// The recording, and its queries. An `index` counts from its first cycle.

async function decompressElement(id) {
  const text = atob(getElement(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer();
}

class Recording {
  static async open() {
    const [pageData, words] = await Promise.all(["page-data", "signals"].map(decompressElement));
    return new Recording(JSON.parse(new TextDecoder().decode(pageData)), new Uint16Array(words));
  }

  constructor(pageData, words) {
    this.loadCycles(pageData, words);
  }

  loadCycles(pageData, words) {
    Object.assign(this, pageData);
    this.values = words.length / this.signals.length; // `length`, or one more to show the last loads
    this.columns = Object.fromEntries(
      this.signals.map((name, n) => [name, words.subarray(n * this.values, (n + 1) * this.values)]),
    );
    this.accesses = []; // the index of the last cycle of each
    for (let index = 0; index < this.length; index++) {
      if (this.columns.R[index]) this.accesses.push(index);
    }
  }

  // Every signal in one cycle, by name; or null past the end of the run.
  getSignals(index) {
    if (index >= this.values) return null;
    return Object.fromEntries(this.signals.map((name) => [name, this.columns[name][index]]));
  }

  // The control word in one cycle, by the book's names. A mux has the name of its choice.
  getControlWord(index) {
    return this.states[this.columns.state[index]].control;
  }

  getAccess(index) {
    const { MAR, MDR, "INMUX.out": read, "step.fetched": fetched } = this.columns;
    const write = Boolean(this.getControlWord(index)["R.W"]);
    const { address, interrupt } = this.getStep(index);
    const fetch = !write && !interrupt && !fetched[index] && MAR[index] === address;
    return { write, fetch, address: MAR[index], word: (write ? MDR : read)[index] };
  }

  // A step is one instruction, or one entry into an interrupt handler.
  getStep(index) {
    const number = countUpTo(this.step_starts, index) - 1;
    return {
      start: this.step_starts[number],
      end: this.step_starts[number + 1] ?? this.length,
      ...this.instructions[this.step_instructions[number]],
    };
  }

  // The first of the `candidates` after `index` that satisfies `predicate`, wrapping around.
  findNext(candidates, index, predicate) {
    const from = countUpTo(candidates, index);
    for (let offset = 0; offset < candidates.length; offset++) {
      const number = (from + offset) % candidates.length;
      if (predicate(candidates[number], number)) return candidates[number];
    }
    return null;
  }

  findNextStep(index, predicate) {
    const getInstruction = (number) => this.instructions[this.step_instructions[number]];
    return this.findNext(this.step_starts, index, (_, number) => predicate(getInstruction(number)));
  }

  findNextInState(index, state) {
    const states = this.columns.state.subarray(0, this.length);
    const later = states.indexOf(state, index + 1);
    const match = later < 0 ? states.indexOf(state) : later;
    return match < 0 ? null : match;
  }

  // How many bytes of `output` have been printed by the end of a cycle.
  countPrinted(index) {
    return this.output.length - this.output_cycles.length + countUpTo(this.output_cycles, index);
  }
}
