//! The matching of hosts, and the swapping of keys in headers, queries and replies.

#![no_main]

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use memchr::memmem;
use paseka_fuzz::base::hosts::{Destination, HostRule, Reach};
use paseka_fuzz::keys::{Key, Swap};

const VALUE: &str = "sk-live-Zq8w3Lm0vTb7NcY4kPd9";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let (rule, authority) = text.split_once(' ').unwrap_or((&text, &text));
    check_hosts(rule, authority);
    check_keys(bytes);
});

fn check_hosts(written: &str, authority: &str) {
    let rule = HostRule::parse(written).ok();
    if let Some(rule) = &rule {
        assert_eq!(HostRule::parse(&rule.to_string()).ok().as_ref(), Some(rule));
    }
    let Some(destination) = Destination::parse(authority, 443) else {
        return;
    };
    assert_eq!(
        Destination::parse(&destination.to_string(), 1).as_ref(),
        Some(&destination)
    );
    if let Ok(advised) = HostRule::parse(&destination.as_rule()) {
        assert_eq!(advised.allows(&destination), Some(Reach::Private));
    }
    let Some(rule) = rule else { return };
    let spelling = rule.to_string();
    match rule.allows(&destination) {
        Some(Reach::Private) => assert!(spelling.contains(&destination.host)),
        Some(Reach::Public) => {
            let pattern = spelling.split(':').next().unwrap_or_default();
            let suffix = pattern
                .strip_prefix('*')
                .expect("only a wildcard is public");
            assert!(destination.host.ends_with(suffix));
        }
        None => {}
    }
}

/// Each `K` of the input stands for the key, or for its stand-in.
fn check_keys(bytes: &[u8]) {
    let keys = [Key::new("KEY", VALUE, Vec::new(), "owner")];
    let parts: Vec<&[u8]> = bytes.split(|byte| *byte == b'K').collect();
    let sent = parts.join(keys[0].stand_in.as_bytes());

    let mut swap = Swap::new(&keys);
    let header = swap.header(&sent);
    assert!(!contains(&header, &keys[0].stand_in));
    assert!(parts.len() == 1 || contains(&header, VALUE));
    let query = swap.query(&String::from_utf8_lossy(&sent));
    assert!(!query.contains(&keys[0].stand_in));
    let basic = swap.header(format!("Basic {}", STANDARD.encode(&sent)).as_bytes());
    let login = STANDARD
        .decode(&basic["Basic ".len()..])
        .expect("it is still base64");
    assert!(parts.len() == 1 || contains(&login, VALUE));
    assert_eq!(Swap::new(&[]).header(&sent), sent);

    let reply = [parts.join(VALUE.as_bytes()), header].concat();
    let piece_size = usize::from(bytes.first().copied().unwrap_or_default()) % 40 + 1;
    let mut echo = swap.echo();
    let mut received = Vec::new();
    for piece in reply.chunks(piece_size) {
        received.extend(echo.push(piece));
    }
    received.extend(echo.flush());
    assert_eq!(received.len(), reply.len());
    assert!(!contains(&received, VALUE));
}

fn contains(bytes: &[u8], text: &str) -> bool {
    memmem::find(bytes, text.as_bytes()).is_some()
}
