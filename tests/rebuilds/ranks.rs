//! A program and its tests, which share some constants.

const RANKS: &[u8] = &[11, 22, 33, 44, 55];

fn rank(index: usize) -> u8 {
    RANKS[index]
}

// A test has this name too, so the harness reads the same bytes when it lists its tests.
fn best() -> &'static str {
    "is_first"
}

trait Ranked {
    fn is_ranked(&self) -> bool {
        rank(0) > 7
    }
}

fn main() {
    println!("{}", rank(2));
}

#[test]
fn is_first() {
    assert_eq!(best().len(), 8);
}

mod tests {
    #[test]
    fn agrees() {
        assert_eq!(super::RANKS[std::hint::black_box(1)], super::rank(1), "a rank is lost");
        super::main();
        assert!(super::Ranked::is_ranked(&Mock));
    }

    struct Mock;
    impl super::Ranked for Mock {}
}
