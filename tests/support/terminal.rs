//! The binary on a real PTY, with a model of the screen that it draws.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::{Arc, Mutex};

use pty_process::blocking::{Command, Pty};
use rustix::termios::{LocalModes, tcgetattr};

use super::{Colony, PATIENCE, within};

pub struct Terminal {
    pty: Arc<Pty>,
    child: std::process::Child,
    screen: Arc<Mutex<vt100::Parser>>,
}

impl Terminal {
    pub fn open(colony: &Colony, line: &str, more: &[&str]) -> Self {
        let (pty, pts) = pty_process::blocking::open().unwrap();
        pty.resize(pty_process::Size::new(50, 140)).unwrap();
        let wrapped = colony.command(&colony.binary, &[]);
        let command = Command::new(wrapped.get_program())
            .args(wrapped.get_args())
            .args(line.split_whitespace())
            .args(more)
            .current_dir(&colony.root);
        let child = command
            .env_clear()
            .envs(colony.variables())
            .env("TERM", "xterm-256color")
            .spawn(pts)
            .unwrap();
        let [rows, columns] = [50, 140].map(|cells| NonZeroU16::new(cells).unwrap());
        let (pty, screen) = (
            Arc::new(pty),
            Arc::new(Mutex::new(vt100::Parser::new(rows, columns, 0))),
        );
        let (reader, model) = (pty.clone(), screen.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(read @ 1..) = (&*reader).read(&mut buffer) {
                model.lock().unwrap().process(&buffer[..read]);
            }
        });
        Self { pty, child, screen }
    }

    pub fn text(&self) -> String {
        self.screen.lock().unwrap().screen().contents()
    }

    #[track_caller]
    pub fn shows(&self, words: &str) -> &Self {
        let seen = within(PATIENCE / 2, || self.text().contains(words).then_some(self));
        seen.unwrap_or_else(|| panic!("`{words}` never showed:\n{}", self.text()))
    }

    pub fn types(&self, keys: &str) -> &Self {
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn resize(&self, rows: u16, columns: u16) {
        self.pty
            .resize(pty_process::Size::new(rows, columns))
            .unwrap();
    }

    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal)
            .unwrap();
    }

    /// Waits for the exit code, and checks that the terminal is as it was found.
    #[track_caller]
    pub fn exit_code(&mut self) -> i32 {
        let status = within(PATIENCE / 2, || self.child.try_wait().unwrap());
        let status = status.unwrap_or_else(|| panic!("it does not end:\n{}", self.text()));
        assert!(
            tcgetattr(&*self.pty)
                .unwrap()
                .local_modes
                .contains(LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG)
        );
        super::eventually("the main screen", || {
            (!self.screen.lock().unwrap().screen().alternate_screen()).then_some(())
        });
        status.code().unwrap_or(-1)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
