pub fn may_vote(age: u32) -> bool {
    age > 18
}

pub fn may_retire(age: u32) -> bool {
    age > 65
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adults_may_vote() {
        assert!(may_vote(40));
    }
}
