//! What reviewers still ask of a merge request.

use serde::Deserialize;

use super::checks::{Pipeline, add_checks};
use super::request_endpoint;
use crate::io::repo::forge::client::Client;
use crate::io::repo::forge::feedback::{Comment, Feedback};
use crate::model::problem::Problem;

#[derive(Deserialize)]
struct MergeRequest {
    web_url: String,
    sha: Option<String>,
    head_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
struct Discussion {
    notes: Vec<Note>,
}

#[derive(Deserialize)]
struct Note {
    body: String,
    author: Author,
    /// Written by GitLab itself, such as "changed this line".
    system: bool,
    resolvable: bool,
    resolved: Option<bool>,
    position: Option<Position>,
}

#[derive(Deserialize)]
struct Author {
    username: String,
}

#[derive(Deserialize)]
struct Position {
    new_path: Option<String>,
    new_line: Option<u64>,
}

impl Note {
    fn comment(&self) -> Comment {
        Comment { author: self.author.username.clone(), body: self.body.clone() }
    }
}

pub fn feedback(client: &Client<'_>, url: &str) -> Result<Feedback, Problem> {
    let endpoint = request_endpoint(client, url)?;
    let request: MergeRequest = client.get(&endpoint)?;
    client.check_same(url, &request.web_url)?;

    let mut feedback = Feedback::default();
    for Discussion { mut notes } in client.items(&format!("{endpoint}/discussions"))? {
        notes.retain(|note| !note.system);
        if notes.iter().any(|note| note.resolvable && note.resolved != Some(true)) {
            let position = notes.iter().find_map(|note| note.position.as_ref());
            let place = position.and_then(|at| Some((at.new_path.as_deref()?, at.new_line)));
            feedback.add_thread(place, &Vec::from_iter(notes.iter().map(Note::comment)), 0);
        }
    }
    if let Some((pipeline, commit)) = request.head_pipeline.zip(request.sha) {
        add_checks(&mut feedback, client, &pipeline, &commit)?;
    }
    Ok(feedback)
}
