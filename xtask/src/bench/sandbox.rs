//! What confinement costs: at the start of a run, and on the way through the proxy.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::colony::Colony;
use super::stream::peak_mebibytes;
use super::timing::{median, medians};
use crate::process::run;

const START_ROUNDS: usize = 301;
const DOWNLOAD_ROUNDS: usize = 7;
const DOWNLOAD_MEGABYTES: usize = 1000;

/// Prints its port, and answers `/N` with that many megabytes, over TLS.
const SERVER_SCRIPT: &str = "\
import http.server, os, ssl
BLOCK: bytes = os.urandom(1_000_000)
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        blocks: int = int(self.path[1:])
        self.send_response(200)
        self.send_header('Content-Length', str(blocks * len(BLOCK)))
        self.end_headers()
        for _ in range(blocks):
            self.wfile.write(BLOCK)
server = http.server.HTTPServer(('127.0.0.1', 0), Handler)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain('../server.pem', '../server.key')
server.socket = tls.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()";

const CERTIFICATES_SCRIPT: &str = "\
new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
$new -subj /CN=bench -addext keyUsage=keyCertSign -keyout ../ca.key -out ../ca.pem
$new -subj /CN=server -CA ../ca.pem -CAkey ../ca.key -addext basicConstraints=CA:FALSE \
  -addext subjectAltName=DNS:localhost -keyout ../server.key -out ../server.pem";

pub fn start(paseka: &Path) -> Result<()> {
    let colony = Colony::new(paseka)?;
    colony.install_idle_agent()?;
    let mut confined = colony.bee_run_command("scout");
    confined.arg("--sandbox");
    let commands = [
        confined,
        colony.bee_run_command("scout"),
        colony.git_yardstick()?,
    ];
    let [confined_ms, free_ms, git_ms] = medians(START_ROUNDS, commands)?;
    let added_ms = confined_ms - free_ms;
    let ratio = added_ms / git_ms;
    println!(
        "sandbox: it adds {added_ms:.2} ms to a run of {free_ms:.2} ms; \
         git takes {git_ms:.2} ms; {ratio:.1} x git"
    );
    Ok(())
}

pub fn download(paseka: &Path) -> Result<()> {
    let colony = Colony::new(paseka)?;
    let server = Server::start(&colony)?;
    let host = format!("\"localhost:{}\"", server.port);
    let ways = [
        ("through a tunnel", format!("{{network: [{host}]}}")),
        (
            "from a key's host",
            format!("{{secrets: {{CURSOR_API_KEY: [{host}]}}}}"),
        ),
    ];
    for (way, sandbox) in ways {
        write_downloading_bee(&colony, server.port, &sandbox)?;
        let mut confined = Vec::new();
        let mut direct = Vec::new();
        for _ in 0..DOWNLOAD_ROUNDS {
            confined.push(megabytes_a_second(&colony, paseka, "--sandbox")?);
            direct.push(megabytes_a_second(&colony, paseka, "--no-sandbox")?);
        }
        let (confined, direct) = (median(confined), median(direct));
        let share = confined / direct;
        println!("proxy: {way}, {confined:.0} MB/s against {direct:.0} MB/s; {share:.2} of it");
        for megabytes in [DOWNLOAD_MEGABYTES / 10, DOWNLOAD_MEGABYTES] {
            let fetch = fetch_command(&colony, paseka, megabytes);
            let mebibytes = peak_mebibytes(&colony, &fetch)?;
            println!("proxy: {way}, the peak on {megabytes} MB is {mebibytes:.1} MiB");
        }
    }
    Ok(())
}

/// Its task is the number of megabytes, and its answer is the bytes in a second.
fn write_downloading_bee(colony: &Colony, port: u16, sandbox: &str) -> Result<()> {
    let curl = format!(
        "curl -fsS --noproxy \"\" -o /dev/null -w %{{speed_download}} \
         -H \"x-api-key: $(printenv CURSOR_API_KEY)\" https://localhost:{port}/$1"
    );
    let bee = format!(
        "adapter: script\ncommand: [sh, -c, '{curl}', sh, $PROMPT]\nparams:\n  sandbox: {sandbox}\n"
    );
    colony.write("colony/.paseka/bees/fetch.yaml", &bee)
}

fn fetch_command(colony: &Colony, paseka: &Path, megabytes: usize) -> Command {
    let mut fetch = colony.command(paseka, &["bee", "run", "fetch", "-b"]);
    fetch.arg(megabytes.to_string());
    fetch.env("SSL_CERT_FILE", colony.path("ca.pem"));
    fetch
}

fn megabytes_a_second(colony: &Colony, paseka: &Path, flag: &str) -> Result<f64> {
    let mut fetch = fetch_command(colony, paseka, DOWNLOAD_MEGABYTES);
    fetch.arg(flag).stdout(Stdio::piped());
    let bytes_a_second: f64 = String::from_utf8(fetch.output()?.stdout)?.trim().parse()?;
    ensure!(bytes_a_second > 0.0, "nothing was downloaded");
    Ok(bytes_a_second / 1e6)
}

/// Dropping it ends it.
struct Server {
    process: Child,
    port: u16,
}

impl Server {
    fn start(colony: &Colony) -> Result<Self> {
        run(&mut colony.command("sh", &["-ec", CERTIFICATES_SCRIPT]))?;
        let mut python = colony.command("python3", &["-c", SERVER_SCRIPT]);
        let mut process = python.stdout(Stdio::piped()).spawn()?;
        let stdout = process.stdout.take().context("the server has no output")?;
        let mut server = Self { process, port: 0 };
        let mut line = String::new();
        BufReader::new(stdout).read_line(&mut line)?;
        server.port = line.trim().parse()?;
        Ok(server)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
