//! Makes a test as short and as readable as it can be while it still does what it was found for.

use crate::suite::{Bytes, Test};

/// Once the attempts are used up, the test stays as it is by then.
pub async fn shrink(
    test: Test,
    attempts: u32,
    still_works: impl AsyncFnMut(&Test) -> bool,
) -> Test {
    let mut shrinker = Shrinker { test, still_works, attempts_left: attempts };
    loop {
        let before = shrinker.test.clone();
        let calls = before.calls.clone().unwrap_or_default();
        if calls.len() > 1 {
            shrinker.thin(calls, |test, calls| test.calls = Some(calls)).await;
        }
        shrinker.thin(before.args.clone(), |test, args| test.args = args).await;
        let files = Vec::from_iter(before.files.clone());
        shrinker.thin(files, |test, files| test.files = files.into_iter().collect()).await;
        for position in 0..shrinker.test.inputs_mut().count() {
            shrinker.shrink_input(position).await;
        }
        if shrinker.test == before {
            return before;
        }
    }
}

struct Shrinker<StillWorks> {
    test: Test,
    still_works: StillWorks,
    attempts_left: u32,
}

impl<StillWorks: AsyncFnMut(&Test) -> bool> Shrinker<StillWorks> {
    async fn shrink_input(&mut self, position: usize) {
        let read = |test: &mut Test| test.inputs_mut().nth(position).cloned().unwrap_or_default();
        let write = |test: &mut Test, bytes: Vec<u8>| {
            test.inputs_mut()
                .skip(position)
                .zip([bytes])
                .for_each(|(it, new)| *it = Bytes::from(new));
        };
        for separator in [b'\n', b' '] {
            let bytes = read(&mut self.test);
            let pieces = bytes.split_inclusive(|&byte| byte == separator).collect();
            self.thin(pieces, |test, pieces: Vec<&[u8]>| write(test, pieces.concat())).await;
        }
        let bytes = read(&mut self.test).to_vec();
        self.thin(bytes, write).await;

        let mut bytes = read(&mut self.test).to_vec();
        for at in 0..bytes.len() {
            if !bytes[at].is_ascii_graphic() && !b" \n".contains(&bytes[at]) {
                for plain in *b"a " {
                    let odd = std::mem::replace(&mut bytes[at], plain);
                    if self.attempt(|test| write(test, bytes.clone())).await {
                        break;
                    }
                    bytes[at] = odd;
                }
            }
        }
    }

    /// Drops runs of items, long ones first.
    async fn thin<T: Clone>(&mut self, mut items: Vec<T>, write: impl Fn(&mut Test, Vec<T>)) {
        let mut length = items.len();
        while length > 0 {
            let mut start = 0;
            while start < items.len() && self.attempts_left > 0 {
                let dropped = start..(start + length).min(items.len());
                let rest = [&items[..start], &items[dropped.end..]].concat();
                match self.attempt(|test| write(test, rest)).await {
                    true => drop(items.drain(dropped)),
                    false => start += length,
                }
            }
            length /= 2;
        }
    }

    async fn attempt(&mut self, edit: impl FnOnce(&mut Test)) -> bool {
        if self.attempts_left == 0 {
            return false;
        }
        self.attempts_left -= 1;
        let mut test = self.test.clone();
        edit(&mut test);
        let works = (self.still_works)(&test).await;
        if works {
            self.test = test;
        }
        works
    }
}
