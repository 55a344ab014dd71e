//! All that an agent printed, or the start and the end of it.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;

const HEAD_BYTES: u64 = 16 << 20;
const TAIL_BYTES: usize = 64 << 10;

/// A failure to write it loses nothing but the transcript, so it never ends an attempt.
pub struct Transcript {
    file: File,
    /// The bytes received so far, including any that were dropped.
    length: u64,
    tail: VecDeque<u8>,
}

impl Transcript {
    /// `file` is open for appending, and may hold an earlier launch of the same attempt.
    pub fn new(file: File) -> Self {
        let length = file.metadata().map_or(0, |metadata| metadata.len().min(HEAD_BYTES));
        Self { file, length, tail: VecDeque::new() }
    }

    pub fn write(&mut self, bytes: &[u8]) {
        let room = usize::try_from(HEAD_BYTES.saturating_sub(self.length)).unwrap_or(usize::MAX);
        let (head, rest) = bytes.split_at(room.min(bytes.len()));
        self.length += bytes.len() as u64;
        self.file.write_all(head).ok();
        self.tail.extend(rest);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
    }
}

impl Drop for Transcript {
    fn drop(&mut self) {
        let left_out = self.length.saturating_sub(HEAD_BYTES + self.tail.len() as u64);
        if left_out > 0 {
            write!(self.file, "\n[{left_out} bytes are left out]\n").ok();
        }
        self.file.write_all(self.tail.make_contiguous()).ok();
    }
}
