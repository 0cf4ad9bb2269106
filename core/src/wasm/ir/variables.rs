//! Splits locals into live ranges, and replaces each range that is assigned once by its value.
//!
//! Unoptimised code keeps every temporary in a local, and optimised code packs unrelated values into
//! one. After this pass neither choice shows.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use petgraph::unionfind::UnionFind;

use super::{BlockId, Body, Cfg, NodeId, Op, VarId};

/// How many block visits the search may spend for each node. Past that, locals stay unsplit.
const VISITS_PER_NODE: usize = 64;

/// Leaves the assignments and reads that it replaced behind, as unused constants.
pub(super) fn fold(body: &mut Body, param_count: usize, named_locals: &[u32]) {
    let mut ranges = live_ranges(body);
    let entry = |local: VarId| body_entry(body.nodes.len(), local);

    #[derive(Clone, Copy, Default)]
    struct Range {
        assignments: u32,
        is_read: bool,
        value: Option<NodeId>,
        var: Option<VarId>,
    }
    let mut facts = vec![Range::default(); ranges.len()];
    let mut vars = PrimaryMap::new();
    for (local, &ty) in &body.vars {
        let range = &mut facts[ranges.find_mut(entry(local)) as usize];
        // The value on entry has no node to stand for it, so such a range is never replaced.
        range.assignments = 2;
        range.var = (local.index() < param_count).then(|| vars.push(ty));
    }
    let mut is_named = SecondaryMap::<VarId, bool>::new();
    let declared = named_locals.iter().filter(|&&local| (local as usize) < body.vars.len());
    declared.for_each(|&local| is_named[VarId::from_u32(local)] = true);
    for (id, node) in &body.nodes {
        match node.op {
            Op::Set(local) => {
                // Constants are never executed, so `named = 5` stays a `Set` that a test can reach.
                let is_kept = is_named[local] && body.constant(body.operands(id)[0]).is_some();
                facts[ranges.find_mut(id.as_u32()) as usize].assignments += 1 + u32::from(is_kept);
            }
            Op::Get(_) => facts[ranges.find_mut(id.as_u32()) as usize].is_read = true,
            _ => {}
        }
    }

    let mut replacement: PrimaryMap<NodeId, NodeId> = body.nodes.keys().collect();
    for id in body.nodes.keys() {
        body.operands_mut(id).iter_mut().for_each(|operand| *operand = replacement[*operand]);
        let op = body.nodes[id].op;
        let (Op::Get(local) | Op::Set(local)) = op else { continue };
        let range = &mut facts[ranges.find_mut(id.as_u32()) as usize];
        if range.is_read && range.assignments > 1 {
            let var = *range.var.get_or_insert_with(|| vars.push(body.vars[local]));
            body.nodes[id].op = if op == Op::Get(local) { Op::Get(var) } else { Op::Set(var) };
            continue;
        }
        match body.operands(id).first() {
            Some(&value) => {
                range.value = Some(value);
                body.nodes[value].named |= is_named[local];
            }
            None => replacement[id] = range.value.expect("a sole assignment precedes its reads"),
        }
        body.nodes[id].op = Op::Const([0; 16]);
        body.nodes[id].operand_count = 0;
    }
    body.vars = vars;
}

/// The union-find element for a local's value on entry. The elements before it are the nodes.
fn body_entry(node_count: usize, local: VarId) -> u32 {
    (node_count + local.index()) as u32
}

/// Joins each read of a local with every assignment that may reach it.
fn live_ranges(body: &Body) -> UnionFind<u32> {
    let cfg = Cfg::new(body);
    let mut ranges = UnionFind::new(body.nodes.len() + body.vars.len());
    let mut latest = SecondaryMap::<VarId, Option<NodeId>>::with_capacity(body.vars.len());
    let mut is_exposed = SecondaryMap::<VarId, bool>::with_capacity(body.vars.len());
    let mut accesses = Vec::new();
    for (id, node) in &body.nodes {
        match node.op {
            Op::Set(local) => latest[local] = Some(id),
            Op::Get(local) => {
                match latest[local].filter(|&set| cfg.block_of(set) == cfg.block_of(id)) {
                    Some(set) => drop(ranges.union(set.as_u32(), id.as_u32())),
                    None => {
                        is_exposed[local] = true;
                        accesses.push((local, id));
                    }
                }
            }
            _ => {}
        }
    }
    accesses.extend(body.nodes.iter().filter_map(|(id, node)| match node.op {
        Op::Set(local) if is_exposed[local] => Some((local, id)),
        _ => None,
    }));
    accesses.sort_unstable();

    // Both tables say which local an entry is for, so that they never need clearing.
    let mut leaving = SecondaryMap::<BlockId, Option<(VarId, NodeId)>>::new();
    let mut entering = SecondaryMap::<BlockId, Option<(VarId, NodeId)>>::new();
    let mut budget = VISITS_PER_NODE * body.nodes.len();
    let mut pending = Vec::new();
    for accesses in accesses.chunk_by(|left, right| left.0 == right.0) {
        let local = accesses[0].0;
        let entry = body_entry(body.nodes.len(), local);
        if budget == 0 {
            for (_, node) in accesses {
                ranges.union(entry, node.as_u32());
            }
            continue;
        }
        let is_read = |access: &&(VarId, NodeId)| body.nodes[access.1].op == Op::Get(local);
        for &(_, set) in accesses.iter().filter(|access| !is_read(access)) {
            leaving[cfg.block_of(set)] = Some((local, set));
        }
        let own = |found: Option<(VarId, NodeId)>| found.filter(|it| it.0 == local).map(|it| it.1);
        for &(_, read) in accesses.iter().filter(is_read) {
            pending.push(cfg.block_of(read));
            while let Some(block) = pending.pop() {
                budget = budget.saturating_sub(1);
                if let Some(earlier) = own(entering[block]) {
                    ranges.union(read.as_u32(), earlier.as_u32());
                    continue;
                }
                entering[block] = Some((local, read));
                if block == cfg.entry() {
                    ranges.union(read.as_u32(), entry);
                }
                for &predecessor in &cfg.blocks[block].predecessors {
                    match own(leaving[predecessor]) {
                        Some(set) => drop(ranges.union(read.as_u32(), set.as_u32())),
                        None => pending.push(predecessor),
                    }
                }
            }
        }
    }
    ranges
}
