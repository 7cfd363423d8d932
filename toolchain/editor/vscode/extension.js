// Starts `lc3hw lsp` and `lc3hw dap`, which do all the work.
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

function getCommand() {
  return vscode.workspace.getConfiguration("lc3hw").get("path");
}

// With no launch.json, F5 debugs the open file. It stops at once if no breakpoint would stop it.
function resolveDebugConfiguration(workspaceFolder, configuration) {
  const defaults = { cwd: workspaceFolder?.uri.fsPath, internalConsoleOptions: "openOnSessionStart" };
  if (configuration.request) return { ...defaults, ...configuration };
  const uri = String(vscode.window.activeTextEditor?.document.uri);
  const hasBreakpoint = vscode.debug.breakpoints.some((item) => item.enabled && String(item.location?.uri) === uri);
  const launch = { type: "lc3hw", request: "launch", name: "Debug this file", program: "${file}" };
  return { ...defaults, ...configuration, ...launch, stopOnEntry: !hasBreakpoint, stopOnHalt: true };
}

exports.activate = async (context) => {
  const createDebugAdapterDescriptor = () => new vscode.DebugAdapterExecutable(getCommand(), ["dap"]);
  context.subscriptions.push(
    vscode.debug.registerDebugConfigurationProvider("lc3hw", { resolveDebugConfiguration }),
    vscode.debug.registerDebugAdapterDescriptorFactory("lc3hw", { createDebugAdapterDescriptor }),
  );
  const server = { command: getCommand(), args: ["lsp"] };
  client = new LanguageClient("lc3hw", server, { documentSelector: [{ language: "lc3" }] });
  await client.start().catch(() => {
    vscode.window.showErrorMessage(`Cannot run "${server.command}". Install lc3hw, or set lc3hw.path and reload.`);
  });
};

exports.deactivate = () => (client?.isRunning() ? client.stop() : undefined);
