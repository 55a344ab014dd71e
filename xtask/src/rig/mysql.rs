//! A private MySQL server, which takes the place of the Dolt server that conda-forge lacks.

use std::io::{self, BufRead, BufReader, PipeReader};
use std::process::Command;
use std::thread;

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

use crate::conda;
use crate::janitor::Janitor;
use crate::process::Run;

/// The janitor is the server's parent, so it can stop the server before removing its data. It
/// lets go of the log, whose end then means that the server is gone.
const SERVE: &str = r#"
"$@" --initialize-insecure && { "$@" & }
exec >/dev/null 2>&1
read -r _
kill -KILL $!
wait"#;

const OPTIONS: &[&str] = &[
    // Reachable through the socket alone, and with no access to files.
    "--skip-networking",
    "--mysqlx=OFF",
    "--secure-file-priv=NULL",
    // As lax about column defaults as Dolt, and as strict about case.
    "--sql-mode=",
    "--collation-server=utf8mb4_0900_bin",
    // The data is thrown away, so nothing needs to be durable or encrypted.
    "--skip-log-bin",
    "--performance-schema=OFF",
    "--innodb-doublewrite=OFF",
    "--innodb-flush-method=nosync",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-redo-log-capacity=32M",
    "--innodb-file-per-table=OFF",
    "--innodb-stats-persistent=OFF",
    "--innodb-log-writer-threads=OFF",
    "--auto-generate-certs=OFF",
    "--max-connections=1000",
];

/// Not `TMPDIR`, which can be longer than the hundred bytes that a socket's path may have.
const SHORT_FOLDER: &str = "/tmp";
const SOCKET: &str = "mysql.sock";

pub struct MySql {
    client: Utf8PathBuf,
    janitor: Janitor,
}

impl MySql {
    pub fn start() -> Result<Self> {
        let bin = conda::install("mysql-9", &["mysql-server=9", "mysql-client=9"])?;
        let (log, stderr) = io::pipe()?;
        let janitor = Janitor::start(Utf8Path::new(SHORT_FOLDER), SERVE, |shell, folder| {
            shell
                .args([bin.join("mysqld").as_str(), "--no-defaults"])
                .arg(format!("--datadir={folder}/data"))
                .arg(format!("--tmpdir={folder}"))
                .arg(format!("--socket={folder}/{SOCKET}"))
                .args(OPTIONS)
                .args(rustix::process::geteuid().is_root().then_some("--user=root"))
                .stderr(stderr);
        })?;
        wait_until_ready(log)?;
        Ok(Self { client: bin.join("mysql"), janitor })
    }

    pub fn socket(&self) -> Utf8PathBuf {
        self.janitor.folder().join(SOCKET)
    }

    /// Runs statements, and returns their rows as lines.
    pub fn execute(&self, sql: &str) -> Result<String> {
        Command::new(&self.client)
            .env_clear()
            .args(["--no-defaults", "--no-login-paths", "--user=root", "--skip-column-names"])
            .arg(format!("--socket={}", self.socket()))
            .arg(format!("--execute={sql}"))
            .run()
    }
}

fn wait_until_ready(log: PipeReader) -> Result<()> {
    let mut log = BufReader::new(log);
    let mut said = String::new();
    while !said.contains("ready for connections") {
        if log.read_line(&mut said)? == 0 {
            bail!("MySQL did not start:\n{said}");
        }
    }
    // A full pipe would block the server.
    thread::spawn(move || io::copy(&mut log, &mut io::sink()));
    Ok(())
}
