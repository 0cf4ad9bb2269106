// Operators in the shapes that rustc gives them. The tests are weak on purpose.
pub struct Tank {
    level: u8,
    is_open: bool,
    log: Vec<u32>,
}

pub fn price(grams: u32, km: i32, extra: i64) -> u32 {
    let weight = grams / 100 + 40;
    let detour = km * 3 - km % 7;
    let surcharge = extra + (extra << 2);
    if detour < 0 && surcharge != 5 || !is_heavy(weight) {
        return 1;
    }
    weight * 4 - 1
}

pub fn is_heavy(weight: u32) -> bool {
    45 <= weight
}

pub fn share(total: u64, parts: u64, scale: f64) -> f64 {
    if parts == 0 {
        return 0.0;
    }
    (total / parts + total % 8) as f64 * scale - 0.5
}

pub fn larger<T: PartialOrd>(left: T, right: T) -> T {
    if left > right { left } else { right }
}

pub fn kind(word: &str, limit: Option<usize>) -> &str {
    if word.starts_with('-') && limit.map(|most| word.len() <= most).unwrap_or(true) {
        return word.split_at(1).1;
    }
    if !matches!(word.chars().nth(2), Some('x' | 'y')) {
        return "plain";
    }
    let is_number = word.len() > 3 && word.ends_with(char::is_numeric);
    match is_number {
        true => "number",
        false => "name",
    }
}

impl Tank {
    pub fn fill(&mut self, name: &str, litres: u8) -> usize {
        self.level += litres;
        self.is_open = name == "main";
        self.log.push(3);
        let mut rounds = 1;
        while rounds <= name.len() {
            rounds *= 2;
        }
        if self.is_open && (self.level & 1 | 4) > 4 {
            self.log.clear();
        }
        match name.as_bytes()[name.len() - 1] {
            b'n' if !self.log.is_empty() => 7,
            _ => rounds + self.log.len(),
        }
    }
}

#[test]
fn prices() {
    assert_eq!(price(1000, 5, 3), 199);
    assert_eq!(price(1000, -5, 3), 1);
    assert!(price(100, 9, 1) > 0);
}

#[test]
fn shares() {
    assert!(share(21, 2, 2.0) > 20.0 && share(1, 0, 1.0) < 1.0);
    assert_eq!((larger(1, 2), larger("b", "a")), (2, "b"));
}

#[test]
fn kinds() {
    assert_eq!([kind("-v", Some(2)), kind("a", None), kind("box1", None)], ["v", "plain", "number"]);
}

#[test]
fn tanks() {
    let mut tank = Tank { level: 200, is_open: false, log: Vec::new() };
    assert_eq!(tank.fill("main", 50), 7);
    assert!(tank.fill("spare", 1) >= 8);
}
