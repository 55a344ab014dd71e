//! Databases on one server, emptied and lent again: that is ten times quicker than `bd init`.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use camino::Utf8Path;

use super::mysql::MySql;
use super::relay::Relay;
use crate::sandbox::Sandbox;
use crate::tracker::{Template, Tracker};

/// Tests kill the parent of a running `bd`. Such an orphan gets this long to finish its write
/// before the database goes to another test.
const REST: Duration = Duration::from_secs(2);

/// What `bd` reads of Dolt's system tables.
const DOLT_SYSTEM_TABLES: &str = "
    CREATE TABLE dolt_status (table_name TEXT, staged BOOLEAN, status TEXT);
    CREATE TABLE dolt_remotes (name TEXT, url TEXT);
    CREATE TABLE dolt_ignore (pattern VARCHAR(200) PRIMARY KEY, ignored BOOLEAN);";

/// The tables in which `bd init` leaves rows.
const SEEDED_TABLES: [&str; 3] = ["config", "metadata", "dolt_ignore"];

const BEAD_TABLES: [&str; 5] = ["issues", "wisps", "dependencies", "labels", "comments"];

pub struct Pool {
    relay: Relay,
    mysql: MySql,
    made: AtomicUsize,
    /// Oldest first, each with the time of its return.
    idle: Mutex<VecDeque<(Instant, Arc<Database>)>>,
}

struct Database {
    name: String,
    template: Template,
    /// Statements that undo everything since `bd init`.
    reset: String,
}

/// The sole use of one database, until dropped.
pub struct Lease {
    pool: Arc<Pool>,
    database: Arc<Database>,
}

impl Pool {
    pub fn start() -> Result<Self> {
        let mysql = MySql::start()?;
        let relay = Relay::start(mysql.socket())?;
        Ok(Self { relay, mysql, made: AtomicUsize::new(0), idle: Mutex::default() })
    }

    pub fn lease(self: &Arc<Self>, bd: &Utf8Path) -> Result<Lease> {
        let rested = self.idle().pop_front_if(|(returned, _)| returned.elapsed() >= REST);
        let database = match rested {
            Some((_, database)) => {
                self.mysql.execute(&database.reset)?;
                database
            }
            None => Arc::new(self.make_database(bd)?),
        };
        Ok(Lease { pool: Arc::clone(self), database })
    }

    fn make_database(&self, bd: &Utf8Path) -> Result<Database> {
        let name = format!("app{}", self.made.fetch_add(1, Ordering::Relaxed));
        self.mysql.execute(&format!("CREATE DATABASE {name}; USE {name}; {DOLT_SYSTEM_TABLES}"))?;
        let address = self.relay.address();
        let template = Template::init(
            bd,
            &[
                format!("--database={name}"),
                format!("--server-host={}", address.ip()),
                format!("--server-port={}", address.port()),
            ],
        )?;
        Ok(Database { template, reset: self.prepare_reset(&name)?, name })
    }

    /// Sets the seeded rows aside, and returns the statements that go back to them.
    fn prepare_reset(&self, database: &str) -> Result<String> {
        let tables = self.mysql.execute(&format!(
            "SELECT table_name FROM information_schema.tables
             WHERE table_schema = '{database}' AND table_type = 'BASE TABLE'"
        ))?;
        let mut save = format!("USE {database};");
        let mut reset = format!("USE {database}; SET foreign_key_checks = 0; BEGIN;");
        for table in tables.lines() {
            reset += &format!("DELETE FROM `{table}`;");
            if SEEDED_TABLES.contains(&table) {
                save += &format!("CREATE TABLE seed_{table} AS TABLE {table};");
                reset += &format!("INSERT INTO {table} TABLE seed_{table};");
            }
        }
        self.mysql.execute(&save)?;
        Ok(reset + "COMMIT;")
    }

    fn idle(&self) -> MutexGuard<'_, VecDeque<(Instant, Arc<Database>)>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Tracker for Lease {
    fn install(&self, root: &Utf8Path) -> Result<()> {
        self.database.template.install(root)
    }

    fn install_extras(&self, sandbox: &Sandbox) -> Result<()> {
        self.database.template.install_extras(sandbox)
    }

    /// Asking the server takes a tenth of the time of `bd export`.
    fn dump(&self, _sandbox: &Sandbox) -> Result<String> {
        let selects = BEAD_TABLES.map(|table| format!("TABLE {}.{table};", self.database.name));
        self.pool.mysql.execute(&selects.concat())
    }

    fn port(&self) -> Option<u16> {
        Some(self.pool.relay.address().port())
    }

    fn share(&self, _root: &Utf8Path, clone: &Utf8Path) -> Result<()> {
        self.install(clone)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.pool.idle().push_back((Instant::now(), Arc::clone(&self.database)));
    }
}
