//! Splitting an agent's output into lines, in bounded memory.

/// A longer line is dropped whole. No event that matters comes near it.
const MAX_LINE_BYTES: usize = 1 << 20;
const KEPT_CAPACITY: usize = 16 << 10;

#[derive(Default)]
pub struct Lines {
    partial: Vec<u8>,
    is_too_long: bool,
}

impl Lines {
    /// Calls `take` with each line that `chunk` completes.
    pub fn feed(&mut self, chunk: &[u8], mut take: impl FnMut(&[u8])) {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', chunk) {
            self.extend(&chunk[start..end]);
            if !self.is_too_long {
                take(&self.partial);
            }
            self.partial.clear();
            self.is_too_long = false;
            start = end + 1;
        }
        if start > 0 {
            self.partial.shrink_to(KEPT_CAPACITY);
        }
        self.extend(&chunk[start..]);
    }

    fn extend(&mut self, bytes: &[u8]) {
        self.is_too_long |= self.partial.len() + bytes.len() > MAX_LINE_BYTES;
        if !self.is_too_long {
            self.partial.extend_from_slice(bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_survive_any_chunking_and_a_huge_one_is_dropped() {
        let text = format!("one\n{}\n\ntwo\nunfinished", "x".repeat(MAX_LINE_BYTES + 1));
        for size in [1, 7, 1 << 16, 1 << 22] {
            let (mut lines, mut taken) = (Lines::default(), Vec::new());
            text.as_bytes()
                .chunks(size)
                .for_each(|chunk| lines.feed(chunk, |line| taken.push(line.to_vec())));
            assert_eq!(taken, [&b"one"[..], b"", b"two"], "chunks of {size}");
        }
    }
}
