//! Tests, whose positions libtest and `dbg!` compile into the binary.

#[test]
fn adds() {
    assert_eq!(dbg!(std::hint::black_box(1)) + 1, 2);
}

#[test]
#[should_panic]
fn fails() {
    panic!("at {}:{}", file!(), "the end");
}
