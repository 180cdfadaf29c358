// Drives the gateway with the TypeScript SDK, and prints what it saw.
// Usage: node client.mjs FOLDER_WITH_NODE_MODULES 1|2 COMMAND...
import { createRequire } from "node:module";

const [folder, major, command, ...args] = process.argv.slice(2);
const require = createRequire(`${folder}/`);
const old = major === "1";
const { Client } = require(old ? "@modelcontextprotocol/sdk/client/index.js" : "@modelcontextprotocol/client");
const { StdioClientTransport } = require(
  old ? "@modelcontextprotocol/sdk/client/stdio.js" : "@modelcontextprotocol/client/stdio",
);

const client = new Client(
  { name: "test", version: "1" },
  { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: "auto" } },
);
client.setRequestHandler(
  old ? require("@modelcontextprotocol/sdk/types.js").ElicitRequestSchema : "elicitation/create",
  async () => ({ action: "accept", content: { name: "Ada" } }),
);
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

const use = (name, values, options) =>
  old
    ? client.callTool({ name, arguments: values }, undefined, options)
    : client.callTool({ name, arguments: values }, options);
const call = (name, values = {}, options) => use("call_tool", { name, arguments: values }, options);

const progress = [];
const seen = {
  version: client.getNegotiatedProtocolVersion?.() ?? null,
  tools: (await client.listTools()).tools.map((tool) => tool.name),
  search: await use("search_tools", { query: "sum of two numbers" }),
  core: await use("get-structured-content", { location: "Chicago" }),
  image: await call("get-tiny-image"),
  asked: await call("trigger-elicitation-request"),
  slow: await call(
    "trigger-long-running-operation",
    { duration: 0.3, steps: 3 },
    { onprogress: (report) => progress.push(report.progress) },
  ),
  prompts: (await client.listPrompts()).prompts.length,
  progress,
};
await client.close();
console.log(JSON.stringify(seen));
