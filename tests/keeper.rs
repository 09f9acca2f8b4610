//! The keeper's wire, byte for byte. A program that embeds the library sends these to whichever
//! `paseka` is installed.

use std::fs::File;
use std::io::{BufRead, BufReader, IoSlice, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Command;

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use serde_json::{Value, json};

use crate::support::*;

const ECHO_AND_EXIT_3: &[u8] = b"\x0f\0\0\0echo $A; exit 3";
const SLEEP: &[u8] = b"\x14\0\0\0exec /bin/sleep 600;";

/// The launcher's end of the socket, and a keeper that is not started yet.
fn connect(colony: &Colony) -> (UnixStream, Command) {
    let (socket, theirs) = UnixStream::pair().unwrap();
    let mut keeper = colony.command(binary(), &["__keeper"]);
    keeper.stdin(OwnedFd::from(theirs));
    (socket, keeper)
}

/// Orders `sh -c` of a script, which comes with its length. All output goes to the file `output`.
fn send_start(colony: &Colony, mut socket: &UnixStream, script: &[u8]) {
    let path = colony.root.join("output");
    let output = File::options()
        .create(true)
        .append(true)
        .open(path)
        .unwrap();
    let stdio = [output.as_fd(); 3];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&stdio));
    sendmsg(
        socket,
        &[IoSlice::new(&[1])],
        &mut control,
        SendFlags::empty(),
    )
    .unwrap();

    let program: [&[u8]; 5] = [
        b"\0",
        b"\x02\0\0\0\x07\0\0\0/bin/sh\x01\0\0\0/",
        b"\x02\0\0\0\x02\0\0\0-c",
        script,
        b"\x02\0\0\0\x01\0\0\0A\x02\0\0\0hi",
    ];
    socket.write_all(&program.concat()).unwrap();
}

fn reports(socket: &UnixStream, count: usize) -> Vec<Value> {
    let lines = BufReader::new(socket).lines().take(count);
    lines
        .map(|line| serde_json::from_str(&line.unwrap()).unwrap())
        .collect()
}

#[test]
fn the_keeper_still_serves_the_library_of_version_1() {
    let colony = Colony::folder();
    let (socket, mut command) = connect(&colony);
    let mut keeper = command.spawn().unwrap();
    drop(command);
    send_start(&colony, &socket, ECHO_AND_EXIT_3);

    let reports = reports(&socket, usize::MAX);
    assert!(keeper.wait().unwrap().success() && reports[0]["Started"].is_u64());
    assert_eq!(
        reports[1..],
        [
            json!({"Exited": {"code": 3, "signal": null}}),
            json!("Clean")
        ]
    );
    assert_eq!(colony.read("output"), "hi\n");
}

#[test]
fn a_keeper_that_starts_late_still_hears_the_order_to_stop() {
    let colony = Colony::folder();
    let (mut socket, mut command) = connect(&colony);
    send_start(&colony, &socket, SLEEP);
    socket.write_all(b"x").unwrap();
    let mut keeper = command.spawn().unwrap();

    let reports = reports(&socket, 3);
    assert_eq!(
        reports[1..],
        [
            json!({"Exited": {"code": null, "signal": 15}}),
            json!("Clean")
        ]
    );
    assert!(keeper.wait().unwrap().success());
}

#[test]
fn under_version_2_one_keeper_serves_programs_in_turn() {
    let colony = Colony::folder();
    let (socket, mut command) = connect(&colony);
    let mut keeper = command.env("PASEKA_KEEPER_WIRE", "2").spawn().unwrap();
    for _ in 0..2 {
        send_start(&colony, &socket, ECHO_AND_EXIT_3);
        let reports = reports(&socket, 4);
        assert_eq!([&reports[0], &reports[3]], ["Reusable", "Clean"]);
    }

    drop(socket);
    assert!(keeper.wait().unwrap().success());
    assert_eq!(colony.read("output"), "hi\nhi\n");
}
