//! What must hold for shared campaigns in every state. It reads the remote with none of the product's code.

use std::collections::{BTreeMap, BTreeSet};
use std::{fmt, fs};

use assert_cmd::Command;
use camino::{Utf8Path, Utf8PathBuf};
use pipeline_transition::model::campaign::Bead;
use serde_json::Value;

use crate::memory::Store;

const REFS: &str = "refs/pipeline-transition/documents/";
const RECORD: &str = "pipeline.audit.";

#[derive(Clone)]
pub struct Ledger {
    remote: Utf8PathBuf,
    /// The verifier's own log of the trees that it has passed.
    passed: Utf8PathBuf,
    main: String,
    pub campaigns: BTreeMap<String, Entry>,
    /// Each commit that `main` has gained, with its campaign.
    pub landings: Vec<(String, String)>,
    /// How often a claim has gone straight from one clone to another.
    pub takeovers: u64,
    decisions: Vec<Decision>,
}

/// A campaign, as its ref last was.
#[derive(Clone, Default)]
pub struct Entry {
    tip: String,
    pub state: Value,
    pub trail: Vec<Value>,
    /// Each commit that was pushed along with the ref, and how many rejections had come before it.
    pushed: BTreeMap<String, usize>,
}

/// A person's command that has ended.
#[derive(Clone, Debug)]
pub struct Decision {
    pub campaign: String,
    pub line: String,
    /// The git user, who makes no other.
    pub actor: String,
    /// How many records the trail had before it began.
    pub since: usize,
    /// `None` if it was killed.
    pub exit: Option<i32>,
}

impl Ledger {
    pub fn new(remote: &Utf8Path, notes: &Utf8Path) -> Self {
        let mut ledger = Self {
            remote: remote.to_owned(),
            passed: notes.join("passed"),
            main: String::new(),
            campaigns: BTreeMap::new(),
            landings: Vec::new(),
            takeovers: 0,
            decisions: Vec::new(),
        };
        ledger.main = ledger.git(&["rev-parse", "main"]);
        ledger
    }

    pub fn verifier(notes: &Utf8Path) -> String {
        format!("test ! -e bad.txt && git rev-parse HEAD: >>'{notes}/passed'")
    }

    pub fn note(&mut self, decision: Decision) {
        self.decisions.push(decision);
    }

    /// Checks every push since the last time. `beads` must have been read first.
    pub fn check(&mut self, beads: &Store) {
        for line in self.git(&["for-each-ref", "--format=%(refname) %(objectname)"]).lines() {
            match line.split_once(' ').unwrap() {
                ("refs/heads/main", tip) => self.follow_main(tip),
                (name, tip) => self.follow_campaign(name.strip_prefix(REFS).unwrap(), tip),
            }
        }
        for bead in beads.values() {
            let state = self.campaigns.get(bead.id.as_str()).map_or(&Value::Null, |entry| &entry.state);
            for (key, record) in bead.metadata.entries().iter().filter(|(key, _)| key.starts_with(RECORD)) {
                assert_eq!(
                    *record, state["keys"][key],
                    "two trails: {} and its ref differ in {key}",
                    bead.id
                );
            }
        }
        self.decisions.iter().for_each(|decision| decision.check(&self.campaigns[&decision.campaign]));
    }

    /// The same, for when nothing is under way and each campaign has had an undisturbed write.
    pub fn check_at_rest(&mut self, beads: &Store) {
        self.check(beads);
        for (id, entry) in &self.campaigns {
            entry.check_bead(&beads[&id.parse().unwrap()]);
            let kept = self.git(&["ls-tree", "--name-only", &entry.tip]);
            for record in entry.trail.iter().filter(|record| record["operation"] != "stop") {
                let named = ["/digests/brief", "/digests/artifact", "/digests/verdict", "/text/digest"];
                for digest in named.iter().filter_map(|path| record.pointer(path)?.as_str()) {
                    assert!(kept.contains(&digest.replace(':', "-")), "{id} has lost a document of {record}");
                }
            }
        }
        let mut rounds = BTreeSet::new();
        for (commit, id) in &self.landings {
            let round = self.campaigns[id].pushed.get(commit);
            assert!(round.is_some(), "{commit} has landed without a push to the ref of {id}");
            assert!(rounds.insert((id, round)), "{id} has landed twice, with no rejection in between");
        }
    }

    fn follow_main(&mut self, tip: &str) {
        for commit in self.commits_since(&self.main, tip) {
            let show = |format: &str| self.git(&["show", "-s", &format!("--format={format}"), &commit]);
            let (id, passed) =
                (show("%(trailers:key=Campaign,valueonly)"), fs::read_to_string(&self.passed).unwrap());
            assert!(passed.contains(&show("%T")), "{commit} of {id} has landed untested");
            let file = format!("{id}.txt");
            assert_eq!(self.git(&["diff", "--name-only", &self.main, &commit]), file, "in {commit}");
            // The agent never writes one line twice.
            let work = self.git(&["show", &format!("{commit}:{file}")]);
            let lines = BTreeSet::from_iter(work.lines());
            assert_eq!(lines.len(), work.lines().count(), "work of {id} has landed twice:\n{work}");
            self.landings.push((commit.clone(), id));
            self.main = commit;
        }
    }

    fn follow_campaign(&mut self, id: &str, tip: &str) {
        let mut entry = self.campaigns.remove(id).unwrap_or_default();
        for commit in self.commits_since(&entry.tip, tip) {
            let state: Value = self.git(&["show", &format!("{commit}:state.json")]).parse().unwrap();
            let holders = [&entry.state, &state].map(|state| state["claim"]["place"]["clone"].as_str());
            self.takeovers += u64::from(matches!(holders, [Some(old), Some(new)] if old != new));
            entry.take_push(commit, state);
        }
        self.campaigns.insert(id.to_owned(), entry);
    }

    /// The oldest first. `old` is empty for a new ref.
    fn commits_since(&self, old: &str, tip: &str) -> Vec<String> {
        if old == tip {
            return Vec::new();
        }
        let all = self.git(&["rev-list", "--first-parent", tip]);
        assert!(all.contains(old), "two trails: a push of {tip} has replaced {old}");
        let mut new = Vec::from_iter(all.lines().take_while(|commit| *commit != old).map(str::to_owned));
        new.reverse();
        new
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let output = Command::new("git").arg("--git-dir").arg(&self.remote).args(args).output().unwrap();
        assert!(output.status.success(), "git {args:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }
}

impl Entry {
    pub fn stage(&self) -> &str {
        self.state["keys"]["pipeline.stage"].as_str().unwrap_or_default()
    }

    /// Whether the trail has an `operation` that none of `endings` has followed.
    pub fn has_open(&self, operation: &str, endings: &[&str]) -> bool {
        let mut operations = self.trail.iter().rev().map(|record| record["operation"].as_str().unwrap());
        operations.find(|it| *it == operation || endings.contains(it)) == Some(operation)
    }

    pub fn is_paused(&self) -> bool {
        self.has_open("pause", &["resume"])
    }

    fn take_push(&mut self, tip: String, state: Value) {
        let records = state["keys"].as_object().unwrap().iter().filter(|(key, _)| key.starts_with(RECORD));
        let trail: Vec<Value> = records.map(|(_, text)| text.as_str().unwrap().parse().unwrap()).collect();
        assert!(trail.starts_with(&self.trail), "two trails: {self:?} became {trail:?}");
        if state["landing"] != self.state["landing"] {
            assert!(self.stage() == "deliver" && !self.is_paused(), "a stale clone has landed: {self:?}");
            let rejections = self.trail.iter().filter(|record| record["operation"] == "reject").count();
            let commit = &state["landing"]["commit"];
            assert_eq!(trail.last().unwrap()["commit"], *commit, "a landing has no record: {self:?}");
            self.pushed.insert(commit.as_str().unwrap().to_owned(), rejections);
        }
        for record in trail.into_iter().skip(self.trail.len()) {
            if record["operation"] == "attempt" {
                let is_free = !self.has_open("attempt", &["attempt-end"]) && !self.is_paused();
                assert!(is_free, "{record} follows an open attempt or a pause: {self:?}");
            }
            if record["operation"] == "attempt" || record["ending"] == "finished" {
                let attempt = self.trail.iter().chain([&record]).rfind(|it| it["operation"] == "attempt");
                let holder = &self.state["claim"]["place"];
                assert_eq!(attempt.unwrap()["place"], *holder, "{record} was written without the claim");
            }
            self.trail.push(record);
        }
        (self.tip, self.state) = (tip, state);
    }

    fn check_bead(&self, bead: &Bead) {
        let keys = Value::from_iter(bead.metadata.entries().clone());
        assert_eq!(keys, self.state["keys"], "{} is behind its ref", bead.id);
        let status = match self.stage() {
            "done" => "closed",
            _ if self.is_paused() => "deferred",
            _ => "open",
        };
        assert_eq!(bead.status.to_string(), status, "a decision is lost: {self:?}");
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let told =
            |it: &Value| format!("{} to {} by {}", it["operation"], it["to"], it["actor"]).replace('"', "");
        write!(f, "{:#?}", Vec::from_iter(self.trail.iter().map(told)))
    }
}

impl Decision {
    fn check(&self, entry: &Entry) {
        let (trail, operation) = (&entry.trail, self.line.split(' ').next().unwrap());
        let is_alike = |record: &Value| record["operation"].as_str().unwrap().starts_with(operation);
        let own = trail.iter().filter(|record| record["actor"] == self.actor && is_alike(record)).count();
        // One that is repeated adds no record.
        let stands_since = |undoes: &dyn Fn(&Value) -> bool| {
            trail[trail[..self.since].iter().rposition(undoes).unwrap_or(0)..].iter().any(is_alike)
        };
        let is_kept = match operation {
            _ if self.line.contains(" -m ") => own == 1,
            "pause" => stands_since(&|record| record["operation"] == "resume"),
            "resume" => {
                let before = Entry { trail: trail[..self.since].to_vec(), ..Entry::default() };
                !before.is_paused() || trail[self.since..].iter().any(is_alike)
            }
            "approve" => {
                stands_since(&|record| record["operation"] == "reject" && record["to"] == "create-prp")
            }
            _ => panic!("{self:?} is no decision"),
        };
        assert!(own <= 1, "a decision is recorded twice: {self:?} in {entry:?}");
        match self.exit {
            Some(0) => assert!(is_kept, "an accepted decision is lost: {self:?} in {entry:?}"),
            Some(1..=3) => assert_eq!(own, 0, "a refused decision is recorded: {self:?} in {entry:?}"),
            _ => {}
        }
    }
}
