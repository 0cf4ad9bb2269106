//! Programs in which nearly all code runs. Most of what wasm-smith writes is dead, so that few of its
//! mutants part from it, and fewer still inside loops, handlers and tail calls.

use fastrand::Rng;

const FUNCTIONS: u32 = 4;
const NESTING: u32 = 3;

const STATE: &str = r#"
  (type $binary (func (param i32 i32) (result i32)))
  (tag $small (param i32)) (tag $large (param i32 i64))
  (memory 1 2) (memory 0 1) (table 4 6 funcref)
  (elem (i32.const 0) 0 1 2 3) (elem $spare func 3 2 1 0)
  (data (i32.const 8) "0123012301230123") (data $passive "3210321032103210")
  (global (mut i32) (i32.const 1)) (global (mut i32) (i32.const 2))
  (global $fuel (mut i32) (i32.const 60))"#;

const BURN_FUEL: &str = "(global.set $fuel (i32.sub (global.get $fuel) (i32.const 1)))
  (if (i32.lt_s (global.get $fuel) (i32.const 0)) (then (return (local.get 0))))";

/// In a template, a capital stands for: an Expression, Statements, a Throw, an Address, an Index,
/// a Label, a Function, a Variable, a Number, or the Burning of fuel.
const LEAVES: &[&str] =
    &["(i32.const N)", "(local.get V)", "(local.get V)", "(global.get 0)", "(global.get 1)"];

const EXPRESSIONS: &[&str] = &[
    "(i32.add E E)",
    "(i32.sub E E)",
    "(i32.mul E E)",
    "(i32.and E E)",
    "(i32.xor E E)",
    "(i32.shl E (i32.const N))",
    "(i32.lt_u E E)",
    "(i32.eq E E)",
    "(i32.eqz E)",
    "(i32.rem_u E (i32.add E (i32.const N)))",
    "(i32.load A)",
    "(i32.load8_s offset=N A)",
    "(local.tee V E)",
    "(select E E E)",
    "(call F E E)",
    "(call_indirect (type $binary) E E I)",
    "(if (result i32) E (then E) (else E))",
    "(block (result i32) (drop (br_if 0 E E)) E)",
    "(i32.sub (block (result i32 i32) E E (br_if 0 E) (block (param i32) (result i32) (i32.add E))))",
    "(i32.wrap_i64 (i64.shr_u (i64.load A) (i64.extend_i32_u E)))",
    "(i32.trunc_sat_f32_s (f32.sqrt (f32.convert_i32_s E)))",
    "(i32x4.extract_lane 2 (local.tee $vector (i32x4.add (local.get $vector) (i32x4.splat E))))",
    "(i8x16.bitmask (i8x16.eq (v128.load A) (i8x16.splat E)))",
    "(i32.atomic.rmw8.add_u A E)",
    "(memory.grow 1 E)",
];

const SIMPLE_STATEMENTS: &[&str] = &[
    "(local.set V E)",
    "(local.set V E)",
    "(local.set V E)",
    "(global.set 0 E)",
    "(global.set 1 E)",
    "(i32.store A E)",
    "(i32.store8 offset=N A E)",
    "(v128.store A (i32x4.replace_lane 1 (local.get $vector) E))",
    "(memory.fill A E I)",
    "(memory.copy A A A)",
    "(memory.init $passive A I I)",
    "(if (memory.size 1) (then (i32.store 1 A (i32.add E (i32.load 1 A)))))",
    "(table.set I (table.get I))",
    "(table.init $spare I I (i32.const 1))",
    "(drop (call F E E))",
    "(br_if L (i32.eqz I))",
    "(if (i32.eqz I) (then (return E)))",
    "(if (i32.eqz I) (then (return_call F E E)))",
    "(if (i32.eqz I) (then (return_call_indirect (type $binary) E E I)))",
];

/// Each puts the label `$x` in scope.
const NESTED_STATEMENTS: &[&str] = &[
    "(if $x E (then S))",
    "(if $x (i32.and E (i32.const 1)) (then S) (else S))",
    "(loop $x B S (br_if $x I))",
    "(loop $x B S (br_if $x (i32.and (local.tee V (i32.add (global.get $fuel) E)) (i32.const 3))))",
    "(block $x (block (block (br_table 0 1 0 2 I)) S) S)",
    "(block $x (local.set V (block (result i32) (try_table (catch $small 0) S T S) (br $x))) S)",
    "(block $x (block (try_table (catch_all 0) (drop (call F E E)) S T) (br $x)) S)",
    "(block $x (block (result i32 i64) (try_table (catch $large 0) S T) (br $x)) (local.set V (i32.add (i32.wrap_i64))))",
    "(block $x (block (result exnref) (try_table (catch_all_ref 0) T S) (br $x)) S (br_if $x I) throw_ref)",
];

const THROWS: &[&str] = &[
    "(if (i32.eqz I) (then (throw $small E)))",
    "(if (i32.eq I (i32.const 3)) (then (throw $large E (i64.extend_i32_s E))))",
];

pub fn generate(random: &mut Rng) -> Vec<u8> {
    let functions = (0..FUNCTIONS).map(|_| {
        let template =
            "(func (type $binary) (local i32 i32) (local $vector v128) B (block $x S S) E)";
        expand(template, NESTING, 0, random)
    });
    let text = format!("(module {STATE} {})", functions.collect::<String>());
    ripple_core::wasm::module::Module::load("tangle", text.into()).unwrap().bytes
}

/// `labels` counts the labels around the template, which are named `$0`, `$1` and so on.
fn expand(template: &str, room: u32, labels: u32, random: &mut Rng) -> String {
    let template = template.replace("$x", &format!("${labels}"));
    let inner_labels = labels + u32::from(template.contains(&format!("${labels}")));
    let pick = |choices: &[&str], random: &mut Rng| {
        expand(random.choice(choices).unwrap(), room.saturating_sub(1), inner_labels, random)
    };
    let parts = template.chars().map(|part| match part {
        'E' if room == 0 || random.bool() => pick(LEAVES, random),
        'E' => pick(EXPRESSIONS, random),
        'S' => (0..random.u32(1..=2))
            .map(|_| match room > 0 && random.bool() {
                true => pick(NESTED_STATEMENTS, random),
                false => pick(SIMPLE_STATEMENTS, random),
            })
            .collect(),
        'T' => pick(THROWS, random),
        'A' => pick(&["(i32.and E (i32.const 31))"], random),
        'I' => pick(&["(i32.and E (i32.const 3))"], random),
        'L' => format!("${}", random.u32(..labels)),
        'F' => random.u32(..FUNCTIONS).to_string(),
        'V' => random.u32(..4).to_string(),
        'N' => random.u32(1..8).to_string(),
        'B' => BURN_FUEL.to_owned(),
        other => other.to_string(),
    });
    parts.collect()
}
