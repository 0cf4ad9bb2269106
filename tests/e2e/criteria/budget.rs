//! Where chains are too many, the distance is lowered, and what is left is complete.

use ripple_core::Side;
use ripple_core::augment::criteria::{Catalog, Chain, Covered, Goal, Requirement};
use ripple_core::diff::ChangeId;
use ripple_core::diff::site::Site;
use ripple_core::propagation::ripple::Dependence;
use ripple_core::wasm::ir::NodeId;
use ripple_core::wasm::module::FuncId;

use super::augment::{Augment, numbers, versions};

/// Each of twelve statements reads what all have written, so every order of them is a chain.
#[test]
fn a_test_with_too_many_chains_has_all_those_of_a_lower_distance() {
    const STATEMENTS: u64 = 12;
    let each = |text: &dyn Fn(u64) -> String| String::from_iter((0..STATEMENTS).map(text));
    let sum = each(&|it| format!("global.get {it} i32.add "));
    let statements = each(&|it| {
        let first = if it == 0 { "VERSION" } else { "7" };
        format!("i32.const {first} {sum} global.set {it}\n")
    });
    let builds = versions(&format!(
        r#"{} (func (export "f") (param $rounds i32) (loop
             {statements}
             (br_if 0 (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1))))))"#,
        each(&|_| "(global (mut i32) (i32.const 0))".to_owned())
    ));

    let report = Augment::from_pool(&builds, &numbers([1]), &numbers([12]))
        .with("--criterion chain --distance 10")
        .report();
    let distance = report["after"]["distance"].as_u64().unwrap();
    assert!((4..10).contains(&distance), "{distance}");
    let of_length = |length| (STATEMENTS - length..STATEMENTS).product::<u64>();
    // Running the change is one more.
    assert_eq!(report["after"]["requirements"], (0..=distance).map(of_length).sum::<u64>() + 1);
}

#[test]
fn chains_that_are_too_many_together_stop_counting_longest_first() {
    let site = |number| Site::Statement {
        side: Side::New,
        function: FuncId::from_u32(0),
        root: NodeId::from_u32(number),
    };
    let along = |sites: [u32; 3]| {
        let start = Chain::at(site(0));
        let longer = sites.into_iter().scan(start, |chain, next| {
            *chain = chain.then(Dependence::Data, site(next));
            Some(*chain)
        });
        let goals = std::iter::once(start).chain(longer).map(Goal::Chain);
        let requirements = goals.map(|goal| Requirement { change: ChangeId::from_u32(0), goal });
        Covered { requirements: requirements.collect(), distance: 3 }
    };

    let mut catalog = Catalog::new(3, 5);
    let first = catalog.enter(&along([1, 2, 3]));
    let mut after = |sites| {
        catalog.enter(&along(sites));
        (catalog.distance(), first.iter().filter(|&&id| catalog.counts(id)).count())
    };
    assert_eq!(after([1, 2, 4]), (3, 4));
    assert_eq!(after([1, 5, 6]), (2, 3));
    assert_eq!(after([7, 8, 9]), (1, 2));
}
