//! The adapter SDK with another `export!`, which turns an adapter's unchanged source into a fuzz
//! target. Compiled natively, the adapter gives the fuzzer coverage, which a component cannot.

use std::ffi::{CString, c_char, c_int};

use libfuzzer_sys as _;
pub use paseka_adapter::*;

/// Makes `main` fuzz the adapter's sessions.
#[macro_export]
macro_rules! export {
    ($adapter:ty) => {
        fn main() {
            $crate::fuzz::<$adapter>();
        }
    };
}

// The bits of an input's first byte, which picks the id and the request.
const AGENT_BITS: u8 = 0b0001_1111;
const YOLO_BIT: u8 = 0b0010_0000;
const STEERABLE_BIT: u8 = 0b0100_0000;
const RESUME_BIT: u8 = 0b1000_0000;

type TestOneInput = unsafe extern "C" fn(*const u8, usize) -> c_int;

unsafe extern "C" {
    fn LLVMFuzzerRunDriver(
        argc: *mut c_int,
        argv: *mut *mut *mut c_char,
        test: TestOneInput,
    ) -> c_int;
}

pub fn fuzz<A: Adapter>() {
    let mut arguments = Vec::new();
    for argument in std::env::args() {
        let c_string = CString::new(argument).unwrap_or_default();
        arguments.push(c_string.into_raw());
    }
    let mut argc = arguments.len() as c_int;
    arguments.push(std::ptr::null_mut());
    let mut argv = arguments.as_mut_ptr();

    // SAFETY: `arguments` is a null-terminated array of `argc` C strings, and outlives the call.
    let exit_code = unsafe { LLVMFuzzerRunDriver(&mut argc, &mut argv, test_one_input::<A>) };
    std::process::exit(exit_code);
}

/// A panic cannot leave a C function, so it aborts, and libFuzzer saves the input.
unsafe extern "C" fn test_one_input<A: Adapter>(data: *const u8, length: usize) -> c_int {
    if length > 0 {
        // SAFETY: libFuzzer passes a buffer of this length, which lives through the call.
        let input = unsafe { std::slice::from_raw_parts(data, length) };
        replay::<A>(input[0], &input[1..]);
    }
    0
}

/// Takes one session from its plan to its end.
fn replay<A: Adapter>(choice: u8, script: &[u8]) {
    let request = choose_request::<A>(choice);
    let _ = A::plan(&request);

    let mut session = A::session(&request);
    let mut output = Output::default();
    session.start(&mut output);

    let script = String::from_utf8_lossy(script);
    for (number, line) in script.lines().enumerate() {
        play_line(&mut *session, number, line, &mut output);
    }

    let success = Exit {
        code: Some(0),
        signal: None,
        stopped: false,
    };
    let end = End::new(success, "");
    session.exit(&end, &mut output);
    session.finish(&end);
}

fn choose_request<A: Adapter>(choice: u8) -> Request {
    let agents = A::describe();
    let agent_index = usize::from(choice & AGENT_BITS) % agents.len();

    let mut request = Request::default();
    request.adapter = agents[agent_index].id.clone();
    request.prompt = "task".into();
    request.yolo = choice & YOLO_BIT != 0;
    request.steerable = choice & STEERABLE_BIT != 0;
    if choice & RESUME_BIT != 0 {
        request.resume = Some(Resume {
            session_id: "old".into(),
            memo: Vec::new(),
        });
    }
    request
}

/// A line is the agent's stdout, unless it starts with `!` and the letter of another call.
fn play_line(session: &mut dyn Session, number: usize, line: &str, out: &mut Output) {
    if let Some(text) = line.strip_prefix("!e") {
        session.stderr(text, out);
    } else if let Some(reason) = line.strip_prefix("!c") {
        session.cancel(reason, out);
    } else if let Some(text) = line.strip_prefix("!s") {
        session.supplement(number as u32, text.into(), out);
    } else if line.starts_with("!t") {
        fire_timers(session, out);
    } else {
        session.stdout(line, out);
    }
}

fn fire_timers(session: &mut dyn Session, out: &mut Output) {
    for action in std::mem::take(&mut out.actions) {
        if let Action::SetTimer(timer) = action {
            session.timer(&timer.name, out);
        }
    }
}
