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

type Test = unsafe extern "C" fn(*const u8, usize) -> c_int;

unsafe extern "C" {
    fn LLVMFuzzerRunDriver(count: *mut c_int, arguments: *mut *mut *mut c_char, test: Test) -> c_int;
}

pub fn fuzz<A: Adapter>() {
    // A panic cannot leave a C function, so it aborts, and libFuzzer saves the input.
    unsafe extern "C" fn test<A: Adapter>(data: *const u8, length: usize) -> c_int {
        if length > 0 {
            // SAFETY: libFuzzer passes a buffer of this length, which lives through the call.
            replay::<A>(unsafe { std::slice::from_raw_parts(data, length) });
        }
        0
    }

    let words = std::env::args().map(|word| CString::new(word).unwrap_or_default().into_raw());
    let mut words: Vec<_> = words.chain([std::ptr::null_mut()]).collect();
    let (mut count, mut first) = (words.len() as c_int - 1, words.as_mut_ptr());
    // SAFETY: `words` is a null-terminated argv of `count` C strings, and outlives the call.
    std::process::exit(unsafe { LLVMFuzzerRunDriver(&mut count, &mut first, test::<A>) });
}

/// The first byte picks the id and the request. The rest is stdout, but for lines that start with `!`.
fn replay<A: Adapter>(data: &[u8]) {
    let (choice, agents) = (data[0], A::describe());
    let mut request = Request::default();
    request.adapter = agents[usize::from(choice & 31) % agents.len()].id.clone();
    request.prompt = "task".into();
    request.yolo = choice & 32 != 0;
    request.steerable = choice & 64 != 0;
    request.resume = (choice & 128 != 0).then(|| Resume { session_id: "old".into(), memo: Vec::new() });
    let _ = A::plan(&request);

    let (mut session, out) = (A::session(&request), &mut Output::default());
    session.start(out);
    for (number, line) in (0..).zip(String::from_utf8_lossy(&data[1..]).lines()) {
        match line.strip_prefix('!').and_then(|order| order.split_at_checked(1)) {
            Some(("e", line)) => session.stderr(line, out),
            Some(("c", reason)) => session.cancel(reason, out),
            Some(("s", text)) => session.supplement(number, text.into(), out),
            Some(("t", _)) => fire_timers(&mut *session, out),
            _ => session.stdout(line, out),
        }
    }
    let end = End::new(Exit { code: Some(0), signal: None, stopped: false }, "");
    session.exit(&end, out);
    session.finish(&end);
}

fn fire_timers(session: &mut dyn Session, out: &mut Output) {
    for action in std::mem::take(&mut out.actions) {
        if let Action::SetTimer(timer) = action {
            session.timer(&timer.name, out);
        }
    }
}
