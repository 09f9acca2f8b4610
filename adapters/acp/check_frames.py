#!/usr/bin/env python3
"""Checks the frames that the ACP adapter sends against the official schema.

    paseka adapter test acp.wasm --cases adapters/acp/cases --json | check_frames.py SCHEMA

SCHEMA is schema/v1/schema.json in the npm package @agentclientprotocol/sdk. Needs jsonschema.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator

Json = dict[str, Any]

# What vendors need and the schema does not have. Anything else outside it is an error.
VENDOR_METHODS = {"session/set_model", "_session/steer", "_x.ai/interject"}
VENDOR_FIELDS = {"session/new": {"model", "agentAlias"}, "session/prompt": {"content"}}


class Schema:
    def __init__(self, path: Path) -> None:
        self.definitions: Json = json.loads(path.read_text(encoding="utf-8"))["$defs"]
        self.params: dict[str, str] = {
            definition["x-method"]: name
            for name, definition in self.definitions.items()
            if definition.get("x-side") == "agent" and not name.endswith("Response")
        }

    def errors(self, name: str, value: object) -> Iterator[str]:
        validator = Draft202012Validator({"$defs": self.definitions, "$ref": f"#/$defs/{name}"})
        for error in validator.iter_errors(value):
            yield f"{name} at {error.json_path}: {error.message}"

    def fields(self, name: str) -> set[str]:
        definition = self.definitions[name]
        parts = [definition, *definition.get("anyOf", [])]
        return {field for part in parts for field in part.get("properties", {})}

    def problems(self, frame: Json) -> Iterator[str]:
        """The schema's top level lets any params pass as an extension, so each method is looked up."""
        if frame.get("jsonrpc") != "2.0":
            yield "jsonrpc is not 2.0"
        method = frame.get("method")
        if method is None:
            if "id" not in frame or ("result" in frame) == ("error" in frame):
                yield "a response needs an id, and a result or an error"
            elif "error" in frame:
                yield from self.errors("Error", frame["error"])
            else:
                # No other request is answered with a result.
                yield from self.errors("RequestPermissionResponse", frame["result"])
        elif method in self.params:
            name, params = self.params[method], frame.get("params", {})
            if ("id" in frame) != name.endswith("Request"):
                yield f"{name} has the wrong kind of envelope"
            yield from self.errors(name, params)
            for field in sorted(set(params) - self.fields(name) - VENDOR_FIELDS.get(method, set())):
                yield f"{name} has no field {field}"
        elif method not in VENDOR_METHODS:
            yield f"the schema has no method {method}"


def main() -> int:
    if len(sys.argv) != 2:
        print(__doc__, file=sys.stderr)
        return 2
    schema = Schema(Path(sys.argv[1]))
    seen: Counter[str] = Counter()
    failures = 0
    for check in json.load(sys.stdin)["checks"]:
        for line in check.get("sent", []):
            frame = json.loads(line)
            seen[frame.get("method", "(response)")] += 1
            for problem in schema.problems(frame):
                failures += 1
                print(f"{check['name']}: {problem}\n  {line.strip()}", file=sys.stderr)
    if not seen:
        print("the report lists no frames", file=sys.stderr)
        return 1
    for method, count in sorted(seen.items()):
        note = " (vendor method, not in the schema)" if method in VENDOR_METHODS else ""
        print(f"{count:5} {method}{note}")
    print(f"{seen.total()} frames, {failures} problems")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
