//! Stand-ins for agents, for faults that a real one does not have on request.

use super::Colony;

/// Shell functions that print the lines of a Claude-style stream. Cursor's has the same shape.
const STREAM: &str = r#"
init() { printf '{"type":"system","subtype":"init","session_id":"%s"}\n' "${1:-s-1}"; }
say() { printf '{"type":"assistant","message":{"content":[{"type":"text","text":"%s"}]}}\n' "$1"; }
tool() { printf '{"type":"assistant","message":{"content":[{"type":"tool_use","id":"c1","name":"Bash","input":{"command":"make"}}]}}\n'; }
result() { printf '{"type":"result","subtype":"success","is_error":false,"result":"%s","usage":{"input_tokens":7,"output_tokens":3}}\n' "${1:-done}"; }
await() { until "$@" 2>/dev/null; do sleep 0.02; done; }
be_read() { echo "read so far" >&2; await grep -q "read so far" "$PASEKA_RUN_DIR/stderr.log"; }
printf '%s\n' "$@" > "$HOME/argv"
"#;

/// The start of an ACP agent. It keeps what it is sent in `~/frames`, and calls `prompted` for the turn.
const ACP: &str = r#"
reply() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
chunk() { printf '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s1","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"%s"}}}}\n' "$1"; }
end_turn() { reply '"result":{"stopReason":"end_turn"}'; }
while read -r line; do
  printf '%s\n' "$line" >> "$HOME/frames"
  id=${line#*'"id":'}; id=${id%%[!0-9]*}
  case $line in
    *'"initialize"'*) reply '"result":{"protocolVersion":1,"agentCapabilities":{"mcpCapabilities":{"http":true}}}';;
    *'"session/new"'*) reply '"result":{"sessionId":"s1"}';;
    *'"session/prompt"'*) prompted;;
  esac
done
"#;

impl Colony {
    /// The bee `b`, on the real ACP adapter. Its agent answers the prompt with this shell code,
    /// which has the functions `chunk`, `end_turn` and `reply`.
    pub fn with_acp_agent(turn: &str, more_keys: &str) -> Self {
        Self::new()
            .bee(
                "b",
                &format!("adapter: acp\nparams: {{binary: acp-agent}}\n{more_keys}"),
            )
            .program("acp-agent", &format!("prompted() {{ {turn}\n}}{ACP}"))
    }
    /// An agent on `PATH` that runs shell code, with the functions `init`, `say`, `tool` and `result`.
    /// `await COMMAND` repeats a command until it succeeds, and `be_read` waits for the launcher
    /// to take what has been printed, even half a line.
    pub fn stand_in(self, name: &str, code: &str) -> Self {
        self.program(name, &format!("{STREAM}{code}"))
    }

    /// The bee `b`, on the real claude adapter and a stand-in for its agent.
    pub fn with_agent(code: &str, more_keys: &str) -> Self {
        Self::new()
            .bee("b", &format!("adapter: claude\n{more_keys}"))
            .stand_in("claude", code)
    }

    /// The arguments of the stand-in's last start.
    pub fn argv(&self) -> String {
        self.read(self.home.join("argv"))
            .lines()
            .collect::<Vec<_>>()
            .join(" ")
    }
}
