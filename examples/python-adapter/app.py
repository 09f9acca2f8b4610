"""An adapter whose agent is `tr`: the answer is the prompt in capitals."""

from dataclasses import dataclass, field

from wit_world import exports
from wit_world.imports import types


@dataclass
class Run:
    """What has been read so far."""

    answer: list[str] = field(default_factory=list)
    complaint: str = ""
    exit_code: int | None = None


# componentize-py makes a new Guest for every call, so state lives in the module.
# Each run has its own copy of the module.
run = Run()


class Guest(exports.Guest):
    def describe(self) -> list[types.Agent]:
        shout = types.Agent(
            id="shout",
            aliases=[],
            version="0.1.0",
            header="tr a-z A-Z",
            binary="tr",
            min_version=None,
            tested_version=None,
            params=[],
            options=[],
            features=["joined-prompt"],
            reserved=[],
            powers=[],
            extra=[],
        )
        return [shout]

    def plan(self, request: types.Request) -> types.Launch:
        prompt = request.prompt
        if request.system_prompt is not None:
            prompt = f"{request.system_prompt.text}\n{prompt}"
        stdin = types.Stdin_Text(types.Payload(prompt, types.Escape.VERBATIM))
        return types.Launch(
            args=[*request.extra_args, "a-z", "A-Z"],
            env=[],
            credential=None,
            files=[],
            stdin=stdin if request.command is None else types.Stdin_Empty(),
            structured=False,
            can_emit_events=False,
            limits=[],
            before=[],
            beside=[],
            warnings=[],
            extra=[],
        )

    def start(self, request: types.Request) -> list[types.Action]:
        return []

    def feed(self, input: types.Input) -> list[types.Action]:
        match input:
            case types.Input_Stdout(lines):
                run.answer.append(lines)
                return [types.Action_Message(types.Message_Text(lines))]
            case types.Input_Stderr(lines):
                run.complaint = run.complaint or lines.partition("\n")[0]
            case types.Input_Exit(end):
                run.exit_code = end.code
        return []

    def finish(self) -> types.Outcome:
        completed = run.exit_code == 0
        return types.Outcome(
            status=types.Status.COMPLETED if completed else types.Status.FAILED,
            text="".join(run.answer).strip(),
            error=None if completed else run.complaint or "tr did not exit with 0",
            hint=None,
            resume=types.ResumeVerdict.NOT_REJECTED,
            relaunch=False,
            forget_session=False,
            extra=[],
        )
