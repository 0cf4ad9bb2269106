//! All that one test showed of one change, as a graph to draw.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{End, Verdict};
use crate::Both;
use crate::diff::site::Site;
use crate::diff::{Diff, Place};
use crate::propagation::ripple::{Dependence, Infection, Ripple};

/// Sites are named by their index in `sites`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct RippleGraph {
    /// The change's id.
    pub change: String,
    pub verdict: Verdict,
    pub sites: Vec<RippleSite>,
    /// In the order in which they first happened, each with the values of that time.
    pub infections: Vec<InfectedEdge>,
    pub deaths: Vec<DeadEdge>,
    /// The sites of one way from the change to a differing output, or to where it got farthest.
    pub trail: Vec<u32>,
    pub end: Option<End>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct RippleSite {
    #[serde(flatten)]
    pub place: Place,
    pub distance: u32,
}

/// A dependence that carried a difference.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct InfectedEdge {
    /// Null at the change itself.
    pub from: Option<u32>,
    pub to: u32,
    pub dependence: Dependence,
    /// Null for a side that did not get there.
    pub old: Option<String>,
    pub new: Option<String>,
}

/// A dependence at whose end both sides came to the same thing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct DeadEdge {
    /// Null if the difference never left the change's own site.
    pub from: Option<u32>,
    pub to: u32,
    pub value: String,
    /// Completes the sentence "It dies here, where …".
    pub cause: String,
}

impl RippleGraph {
    pub fn of(diff: &Diff, ripple: &Ripple) -> RippleGraph {
        let distances = ripple.distances();
        let (mut sites, mut indices) = (Vec::new(), FxHashMap::default());
        // A site that only ends an infection lies one dependence past the site that passed it on.
        let mut index_of = |site: Site, from: Option<Site>| {
            *indices.entry(site).or_insert_with(|| {
                let past = || Some(distances.get(&from?)? + 1);
                let distance = distances.get(&site).copied().or_else(past).unwrap_or(0);
                sites.push(RippleSite { place: diff.place(site), distance });
                sites.len() as u32 - 1
            })
        };
        let infections = ripple.infections.iter().map(|Infection { flow, values }| {
            let Both { old, new } = values.map(|value| value.map(|value| diff.describe(value)));
            InfectedEdge {
                from: flow.from.map(|from| index_of(from, None)),
                to: index_of(flow.to, flow.from),
                dependence: flow.dependence,
                old,
                new,
            }
        });
        let infections = infections.collect();
        let deaths = ripple.deaths.iter().map(|death| DeadEdge {
            from: death.from.map(|from| index_of(from, None)),
            to: index_of(death.at, death.from),
            value: diff.describe(death.value),
            cause: End::by(diff, death).cause,
        });
        let deaths = deaths.collect();
        let trail = ripple.trail.iter().map(|it| index_of(it.flow.to, it.flow.from)).collect();
        RippleGraph {
            change: diff.changes[ripple.change].id.clone(),
            verdict: ripple.verdict,
            sites,
            infections,
            deaths,
            trail,
            end: End::of(diff, ripple),
        }
    }
}
