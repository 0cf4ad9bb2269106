//! Turns the results on each version into the paper's tables, figures and t-tests.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

use crate::FORMAT_VERSION;
use crate::augment::criteria::Criterion;
use crate::augment::study::{
    DetectabilityClass, EqualSize, Score, StrategyResult, StudiedVersion, StudyReport, TTest,
};

const DETECTABILITY_LIMITS: [f64; 9] = [1.0, 0.8, 0.6, 0.4, 0.2, 0.05, 0.03, 0.01, 0.005];

impl StudyReport {
    /// The versions may be of any number of subjects.
    pub fn new(versions: Vec<StudiedVersion>, interrupted: bool) -> StudyReport {
        let revealed: Vec<_> = versions.iter().filter(|it| it.differing > 0).collect();
        // As in the paper, the means go as far as the least distance that any version reached.
        let distance = revealed.iter().map(|it| it.distance).min().unwrap_or(0);
        let sample = Sample { versions: revealed, distance };
        StudyReport {
            format_version: FORMAT_VERSION,
            strategies: sample.strategies(),
            by_size: (1..=distance).map(|distance| sample.at_size_of_prop(distance)).collect(),
            by_detectability: DETECTABILITY_LIMITS.map(|limit| sample.up_to(limit)).into(),
            t_tests: sample.t_tests(),
            versions,
            notes: Vec::new(),
            interrupted,
        }
    }
}

struct Sample<'a> {
    versions: Vec<&'a StudiedVersion>,
    distance: u32,
}

impl Sample<'_> {
    fn criteria(&self) -> impl Iterator<Item = Criterion> {
        let has_results = |it: &Criterion| self.distance > 0 || !it.has_chains();
        Criterion::ALL.into_iter().filter(has_results).filter(|_| !self.versions.is_empty())
    }

    fn distances(&self, criterion: Criterion) -> std::ops::RangeInclusive<u32> {
        1..=if criterion.has_chains() { self.distance } else { 1 }
    }

    fn mean(&self, measure: impl Fn(&StudiedVersion) -> f64) -> f64 {
        self.versions.iter().map(|version| measure(version)).mean()
    }

    fn scores(&self, measure: impl Fn(&StudiedVersion, Criterion) -> f64) -> Vec<Score> {
        let score = |criterion| Score { criterion, value: self.mean(|it| measure(it, criterion)) };
        self.criteria().map(score).collect()
    }

    /// A version's ds-ratio, averaged over the distances.
    fn ds_ratio(&self, version: &StudiedVersion, criterion: Criterion) -> f64 {
        self.distances(criterion)
            .map(|distance| result(version, criterion, distance).ds_ratio)
            .mean()
    }

    fn strategies(&self) -> Vec<StrategyResult> {
        let averaged = |criterion: Criterion, distance| {
            let mean = |field: fn(&StrategyResult) -> f64| {
                self.mean(|version| field(result(version, criterion, distance)))
            };
            StrategyResult {
                criterion,
                distance: criterion.has_chains().then_some(distance),
                differences: mean(|it| it.differences),
                size: mean(|it| it.size),
                ds_ratio: mean(|it| it.ds_ratio),
                random_differences: mean(|it| it.random_differences),
            }
        };
        let all =
            self.criteria().flat_map(|it| self.distances(it).map(move |distance| (it, distance)));
        all.map(|(criterion, distance)| averaged(criterion, distance)).collect()
    }

    fn at_size_of_prop(&self, distance: u32) -> EqualSize {
        let size = |version: &StudiedVersion| result(version, Criterion::Prop, distance).size;
        let differences = self.scores(|version, criterion| {
            let found = result(version, criterion, distance);
            found.differences / found.size.max(1.0) * size(version)
        });
        EqualSize { distance, size: self.mean(size), differences }
    }

    fn up_to(&self, limit: f64) -> DetectabilityClass {
        let versions = self.versions.iter().copied().filter(|it| it.detectability() <= limit);
        let class = Sample { versions: versions.collect(), ..*self };
        let ds_ratios = class.scores(|version, criterion| self.ds_ratio(version, criterion));
        DetectabilityClass { limit, versions: class.versions.len() as u32, ds_ratios }
    }

    fn t_tests(&self) -> Vec<TTest> {
        let pairs = self.criteria().flat_map(|criterion| {
            self.criteria().filter(move |&it| it < criterion).map(move |it| (criterion, it))
        });
        let tests = pairs.map(|(criterion, against)| {
            let gain = |it| self.ds_ratio(it, criterion) - self.ds_ratio(it, against);
            let gains: Vec<f64> = self.versions.iter().copied().map(gain).collect();
            TTest { criterion, against, mean_difference: gains.iter().mean(), p: p_value(&gains) }
        });
        tests.collect()
    }
}

fn result(version: &StudiedVersion, criterion: Criterion, distance: u32) -> &StrategyResult {
    let key = (criterion, criterion.has_chains().then_some(distance));
    let found = version.strategies.iter().find(|it| (it.criterion, it.distance) == key);
    found.expect("a revealed version has every strategy up to its distance")
}

/// The two-sided probability of a mean this far from zero, if the true mean is zero.
fn p_value(differences: &[f64]) -> Option<f64> {
    let count = differences.len() as f64;
    let distribution = StudentsT::new(0.0, 1.0, count - 1.0).ok()?;
    let t = differences.mean() / (differences.std_dev() / count.sqrt());
    t.is_finite().then(|| 2.0 * distribution.sf(t.abs()))
}

#[cfg(test)]
mod tests {
    use super::p_value;

    /// Student's own data (1908), on the extra sleep that one drug gave over another.
    #[test]
    fn the_t_test_gives_the_published_value() {
        let p = p_value(&[1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]).unwrap();
        assert!((p - 0.002833).abs() < 1e-6, "{p}");
    }

    #[test]
    fn a_sample_without_spread_has_no_p_value() {
        assert_eq!([&[][..], &[1.0], &[0.0, 0.0], &[2.0, 2.0]].map(p_value), [None; 4]);
    }
}
