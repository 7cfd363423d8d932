// Drives `lc3hw dap` with Microsoft's test client, and validates every message that it sends.
const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { test } = require("node:test");
const Ajv = require("ajv");
const { DebugClient } = require("@vscode/debugadapter-testsupport");
const { createGenerator } = require("ts-json-schema-generator");

// The protocol's package has the schema in the form of TypeScript declarations.
const declarations = require.resolve("@vscode/debugprotocol/lib/debugProtocol.d.ts");
const directory = fs.mkdtempSync(path.join(os.tmpdir(), "dap-"));
process.on("exit", () => fs.rmSync(directory, { recursive: true }));
const protocol = path.join(directory, "protocol.ts");
const body = fs.readFileSync(declarations, "utf8").replace(/^export declare \w+ DebugProtocol \{|^\}/gm, "");
fs.writeFileSync(protocol, body.replace(/^\s+(interface|type) (?=[A-Z])/gm, "\nexport $1 "));
const schema = createGenerator({ path: protocol, skipTypeCheck: true }).createSchema();
const ajv = new Ajv({ strict: false }).addSchema(schema, "dap");

function validateMessage(message) {
  const name = message.event ?? (message.success ? message.command : "error");
  const type = name[0].toUpperCase() + name.slice(1) + (message.event ? "Event" : "Response");
  return ajv.validate(`dap#/definitions/${type}`, message) ? [] : [`${type}: ${ajv.errorsText()}`];
}

const program = path.join(directory, "my sum.asm");
const source = { path: program };
fs.writeFileSync(
  program,
  `.ORIG x3000
        LD R6, STACK
        LD R1, COUNT
LOOP    JSR BUMP
        ADD R1, R1, #-1
        BRp LOOP
        GETC
        OUT
        HALT
; adds R1 to TOTAL
BUMP    LD R2, TOTAL
        ADD R2, R2, R1
        ST R2, TOTAL
        RET
STACK   .FILL xF000
COUNT   .FILL 30000
TOTAL   .FILL 0
NAME    .STRINGZ "sum"
        .END`,
);
const thread = { threadId: 1 };

function testAdapter(title, run) {
  test(title, { timeout: 60_000 }, async (context) => {
    const child = spawn(process.env.PYTHON, ["-m", "lc3hw", "dap"], { stdio: ["pipe", "pipe", "inherit"] });
    context.after(() => child.kill());
    const [client, problems] = [new DebugClient("", "", "lc3hw"), []];
    const dispatch = client.dispatch.bind(client);
    client.dispatch = (text) => (problems.push(...validateMessage(JSON.parse(text))), dispatch(text));
    client.connect(child.stdout, child.stdin);
    client.move = async (command) => {
      const [event] = await Promise.all([client.waitForEvent("stopped"), client.send(command, thread)]);
      const [frame] = (await client.stackTraceRequest(thread)).body.stackFrames;
      return [event.body.reason, frame.line];
    };
    client.evaluate = async (expression, context = "watch") =>
      (await client.evaluateRequest({ expression, context })).body.result;
    client.defaultTimeout = 30_000;
    await run(client);
    const closed = once(child, "close");
    await client.disconnectRequest();
    assert.deepEqual(await closed, [0, null]);
    assert.deepEqual(problems, []);
  });
}

async function startAtEntry(client, options = {}) {
  const launch = client.launch({ program, stopOnEntry: true, ...options });
  await Promise.all([client.configurationSequence(), launch, client.assertStoppedLocation("entry", { line: 2 })]);
}

test("an invalid message fails validation", () => {
  assert.equal(validateMessage({ seq: 1, type: "event", event: "stopped", body: {} }).length, 1);
});

testAdapter("a breakpoint moves to the next instruction, and steps go both ways", async (client) => {
  const line = { path: program, line: 11 };
  await client.hitBreakpoint({ program }, { path: program, line: 10 }, line, { ...line, verified: true });
  const frames = (await client.stackTraceRequest(thread)).body.stackFrames;
  assert.deepEqual(frames.map((frame) => [frame.name, frame.line]), [["BUMP", 11], ["main", 4]]);
  await client.setBreakpointsRequest({ source, breakpoints: [] });
  const moves = { stepOut: 5, next: 6, stepBack: 5, reverseContinue: 2, stepIn: 3 };
  for (const [command, expected] of Object.entries(moves)) assert.equal((await client.move(command))[1], expected);
});

testAdapter("conditions, hit counts and data breakpoints", async (client) => {
  await startAtEntry(client);
  for (const [options, values] of [
    [{ condition: "R1 == 29000" }, [29000]],
    [{ hitCondition: "%5000" }, [24000, 19000]],
    [{ hitCondition: ">=3" }, [18997, 18996]],
  ]) {
    await client.setBreakpointsRequest({ source, breakpoints: [{ line: 4, ...options }] });
    for (const value of values) {
      assert.deepEqual(await client.move("continue"), ["breakpoint", 4]);
      assert.match(await client.evaluate("R1"), new RegExp(`\\(${value}\\)`));
    }
  }
  const invalid = await client.setBreakpointsRequest({ source, breakpoints: [{ line: 4, condition: "R1 ==" }] });
  assert.equal(invalid.body.breakpoints[0].verified, false);
  const { dataId } = (await client.dataBreakpointInfoRequest({ variablesReference: 2, name: "TOTAL" })).body;
  await client.setDataBreakpointsRequest({ breakpoints: [{ dataId }] });
  assert.deepEqual(await client.move("continue"), ["data breakpoint", 14]);
  assert.deepEqual(await client.move("reverseContinue"), ["data breakpoint", 13]);
});

testAdapter("variables, memory and instructions", async (client) => {
  await startAtEntry(client, { set: { R3: 65 } });
  const { scopes } = (await client.scopesRequest({ frameId: 1 })).body;
  const list = async (item) => (await client.variablesRequest(item)).body.variables;
  const [registers, data] = [await list(scopes[0]), await list(scopes[1])];
  assert.equal(registers[3].value, "x0041 (65, 'A')");
  assert.deepEqual(data.map((item) => item.name), ["STACK", "COUNT", "TOTAL", "NAME"]);
  assert.deepEqual([data[3].value, (await list(data[3])).length], ['"sum"', 4]);
  await client.setVariableRequest({ variablesReference: data[3].variablesReference, name: "[0]", value: "'h'" });
  await client.send("setExpression", { expression: "COUNT", value: "R3 + 1" });
  assert.deepEqual([await client.evaluate("name", "hover"), await client.evaluate("COUNT")], ['"hum"', "x0042 (66, 'B')"]);
  await assert.rejects(client.evaluate("NOTHING"), /NOTHING/);
  const memory = await client.send("readMemory", { memoryReference: data[3].memoryReference, offset: 1, count: 3 });
  assert.equal(Buffer.from(memory.body.data, "base64").toString(), "h\0u");
  const range = { memoryReference: "0x3003", instructionOffset: -1, instructionCount: 2 };
  const [call] = (await client.send("disassemble", range)).body.instructions;
  assert.deepEqual([call.address, call.instruction, call.symbol, call.line], ["0x3002", "JSR BUMP", "LOOP", 4]);
  await client.send("setInstructionBreakpoints", { breakpoints: [{ instructionReference: "0x3003", offset: -1 }] });
  assert.deepEqual(await client.move("continue"), ["breakpoint", 4]);
});

testAdapter("a waiting program is paused, takes a breakpoint while it runs, and reads the console", async (client) => {
  await startAtEntry(client);
  await Promise.all([client.assertOutput("console", "The program is waiting"), client.continueRequest(thread)]);
  assert.equal((await client.move("pause"))[0], "pause");
  const [frame, caller] = (await client.stackTraceRequest(thread)).body.stackFrames;
  assert.equal(caller.line, 7);
  assert.match((await client.sourceRequest(frame.source)).body.content, /KBSR/);
  await client.continueRequest(thread);
  await client.setBreakpointsRequest({ source, breakpoints: [{ line: 8 }] });
  await Promise.all([client.assertStoppedLocation("breakpoint", { line: 8 }), client.evaluate("k", "repl")]);
  const ending = [client.assertOutput("stdout", "k"), client.waitForEvent("terminated")];
  await Promise.all([...ending, client.continueRequest(thread)]);
});

testAdapter("errors are reported at their lines", async (client) => {
  const faulty = path.join(directory, "faulty.asm");
  fs.writeFileSync(faulty, ".ORIG x3000\nADD R1, R2\n.END");
  await assert.rejects(client.launch({ program: faulty }), /faulty.asm:2/);
  await assert.rejects(client.launch({ program, edition: 4 }), /edition/);
  await assert.rejects(client.send("variables", {}), /no program is loaded/);
  fs.writeFileSync(faulty, ".ORIG x3000\nNOP\nLDR R0, R1, #0\nHALT\n.END");
  const stop = client.assertStoppedLocation("exception", { line: 3 });
  await Promise.all([client.configurationSequence(), client.launch({ program: faulty, strict: true }), stop]);
  assert.equal((await client.exceptionInfoRequest(thread)).body.exceptionId, "uninitialized-register");
  await Promise.all([client.assertStoppedLocation("exception", { line: 3 }), client.send("restart")]);
});
