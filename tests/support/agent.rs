//! Stand-ins for agents, for faults that a real one does not have on request.

use super::Colony;

/// Shell functions that print the lines of a Claude-style stream. Cursor's has the same shape.
const STREAM: &str = r#"
init() { printf '{"type":"system","subtype":"init","session_id":"%s"}\n' "${1:-s-1}"; }
say() { printf '{"type":"assistant","message":{"content":[{"type":"text","text":"%s"}]}}\n' "$1"; }
tool() { printf '{"type":"assistant","message":{"content":[{"type":"tool_use","id":"c1","name":"Bash","input":{"command":"make"}}]}}\n'; }
result() { printf '{"type":"result","subtype":"success","is_error":false,"result":"%s","usage":{"input_tokens":7,"output_tokens":3}}\n' "${1:-done}"; }
next() { n=$(($(cat "$HOME/starts" 2>/dev/null) + 1)); echo $n > "$HOME/starts"; cp "$HOME/argv" "$HOME/argv$n"; if grep -q input-format "$HOME/argv"; then head -n 1; else cat; fi > "$HOME/prompt$n"; init; }
costs() { printf '{"type":"result","subtype":"success","is_error":false,"result":"done","modelUsage":{"m":{"inputTokens":%s,"costUSD":%s}}}\n' "${n:-1}" "$1"; }
uses() { printf '{"type":"assistant","message":{"id":"m%s","model":"m","content":[{"type":"text","text":"."}],"usage":{"input_tokens":%s,"output_tokens":0}}}\n' "$1" "$2"; }
refused() { printf '{"type":"result","subtype":"success","is_error":true,"api_error_status":%s,"result":"API Error"}\n' "$1"; exit 1; }
quota() { printf '{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":%s,"rateLimitType":"five_hour"}}\n' $(($(date +%s) + $1)); refused 429; }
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
    ///
    /// `next` counts this start in `$n`, keeps its prompt and arguments, and names the session. `costs DOLLARS`
    /// is a result, `uses ID TOKENS` a call of the model, and `refused STATUS` and `quota SECONDS` are failures.
    pub fn stand_in(self, name: &str, code: &str) -> Self {
        self.program(name, &format!("{STREAM}{code}"))
    }

    /// The bee `b`, on the real claude adapter and a stand-in for its agent.
    pub fn with_agent(code: &str, more_keys: &str) -> Self {
        Self::new()
            .bee("b", &format!("adapter: claude\n{more_keys}"))
            .stand_in("claude", code)
    }

    /// The arguments and the prompt of one start of a stand-in that calls `next`, from 1.
    pub fn start_of_agent(&self, number: usize) -> String {
        let argv = self.read(self.home.join(format!("argv{number}")));
        argv.replace('\n', " ") + &self.read(self.home.join(format!("prompt{number}")))
    }

    /// How often a stand-in that calls `next` has been started.
    pub fn starts(&self) -> usize {
        std::fs::read_to_string(self.home.join("starts"))
            .map_or(0, |count| count.trim().parse().unwrap())
    }

    /// The arguments of the stand-in's last start.
    pub fn argv(&self) -> String {
        self.read(self.home.join("argv"))
            .lines()
            .collect::<Vec<_>>()
            .join(" ")
    }
}
