import { readFileSync } from "node:fs";
import { createMcpExtension } from "@earendil-works/pi-coding-agent";

// pi expands `$NAME` in these values, and runs one that starts with `!` as a command.
const literal = (values) =>
  values &&
  Object.fromEntries(
    Object.entries(values).map(([key, value]) => [key, value.replace(/\$|^!/g, (sign) => "$" + sign)]),
  );

const servers = JSON.parse(readFileSync(new URL("pi-mcp.json", import.meta.url), "utf8")).map(
  ({ name, config }) => ({
    name,
    source: "paseka",
    scope: "extension",
    config: { ...config, env: literal(config.env), headers: literal(config.headers), exposure: "direct" },
  }),
);

export default createMcpExtension({ loadConfig: () => ({ servers, errors: [] }) });
