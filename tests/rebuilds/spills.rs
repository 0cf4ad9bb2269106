#[unsafe(no_mangle)]
pub extern "C" fn score(width: u32, height: u32) -> u32 {
    let pair = Pair { left: width, right: height };
    let wide = width;
    let high = height;
    weigh(&pair) + weigh(&Pair { left: high, right: wide })
}

struct Pair {
    left: u32,
    right: u32,
}

fn weigh(pair: &Pair) -> u32 {
    pair.left * 2 + pair.right
}
