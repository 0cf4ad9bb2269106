//! The paper's Figures 2 to 4, one above the other in one SVG image.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::coord::ranged1d::{AsRangedCoord, ValueFormatter};
use plotters::prelude::*;
use ripple_core::augment::criteria::Criterion;
use ripple_core::augment::study::{Score, StrategyResult, StudyReport};

const FIGURE_SIZE: (u32, u32) = (760, 360);
const FONT: &str = "sans-serif";

struct Figure {
    title: &'static str,
    x: &'static str,
    y: &'static str,
    curves: Vec<Curve>,
}

struct Curve {
    label: String,
    color: RGBAColor,
    points: Vec<(f64, f64)>,
}

pub fn figures(report: &StudyReport) -> Result<String> {
    let mut svg = String::new();
    {
        let size = (FIGURE_SIZE.0, 3 * FIGURE_SIZE.1);
        let image = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        image.fill(&WHITE)?;
        let areas = image.split_evenly((3, 1));
        for (figure, area) in [by_distance(report), by_size(report)].iter().zip(&areas) {
            let (right, top) = figure.extent();
            figure.draw(area, 0.0..right, 0.0..top)?;
        }
        let figure = by_detectability(report);
        let top = figure.extent().1.max(2.0);
        figure.draw(&areas[2], (0.004..1.1).log_scale(), (0.5..1.5 * top).log_scale())?;
        image.present()?;
    }
    Ok(svg)
}

fn by_distance(report: &StudyReport) -> Figure {
    let curves = [Criterion::Prop, Criterion::Chain].into_iter().flat_map(|criterion| {
        let points = |measure: fn(&StrategyResult) -> f64| {
            let results = report.strategies.iter().filter(|it| it.criterion == criterion);
            results.filter_map(|it| Some((it.distance?.into(), measure(it)))).collect()
        };
        let baseline = Curve {
            label: format!("random, at {criterion}'s size"),
            color: color(criterion).mix(0.35),
            points: points(|it| it.random_differences),
        };
        [Curve::of(criterion, points(|it| it.differences)), baseline]
    });
    let title = "Figure 2. Differences by distance";
    Figure { title, x: "distance", y: "differences", curves: curves.collect() }
}

fn by_size(report: &StudyReport) -> Figure {
    let curves = Criterion::ALL.map(|criterion| {
        let points = report.by_size.iter();
        let points = points.filter_map(|it| Some((it.size, score(&it.differences, criterion)?)));
        Curve::of(criterion, points.collect())
    });
    let title = "Figure 3. Differences by suite size";
    Figure { title, x: "tests", y: "differences", curves: curves.into() }
}

fn by_detectability(report: &StudyReport) -> Figure {
    let curves = Criterion::ALL.map(|criterion| {
        let points = report.by_detectability.iter().filter_map(|class| {
            let of = |criterion| score(&class.ds_ratios, criterion);
            Some((class.limit, (of(criterion)? / of(Criterion::Random)?).max(0.5)))
        });
        Curve::of(criterion, points.collect())
    });
    let title = "Figure 4. Ds-ratio as a multiple of random's";
    Figure { title, x: "detectability, at most", y: "multiple", curves: curves.into() }
}

fn score(scores: &[Score], criterion: Criterion) -> Option<f64> {
    scores.iter().find(|score| score.criterion == criterion).map(|score| score.value)
}

/// From Okabe and Ito's palette, which colour-blind readers can tell apart.
fn color(criterion: Criterion) -> RGBColor {
    match criterion {
        Criterion::Random => BLACK,
        Criterion::Branch => RGBColor(230, 159, 0),
        Criterion::Du => RGBColor(204, 121, 167),
        Criterion::Chain => RGBColor(0, 158, 115),
        Criterion::Prop => RGBColor(0, 114, 178),
        Criterion::Flow => RGBColor(213, 94, 0),
    }
}

impl Curve {
    fn of(criterion: Criterion, points: Vec<(f64, f64)>) -> Curve {
        Curve { label: criterion.to_string(), color: color(criterion).into(), points }
    }
}

impl Figure {
    /// A little past the largest of each coordinate.
    fn extent(&self) -> (f64, f64) {
        let points = self.curves.iter().flat_map(|curve| &curve.points);
        points.fold((1.0, 1.0), |(right, top), (x, y)| {
            (f64::max(right, 1.05 * x), f64::max(top, 1.05 * y))
        })
    }

    fn draw<Axis>(&self, area: &DrawingArea<SVGBackend<'_>, Shift>, x: Axis, y: Axis) -> Result<()>
    where
        Axis: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
    {
        let mut chart = ChartBuilder::on(area)
            .caption(self.title, (FONT, 20))
            .margin(14)
            .x_label_area_size(42)
            .y_label_area_size(56)
            .build_cartesian_2d(x, y)?;
        let label = |value: &f64| ((value * 1e3).round() / 1e3).to_string();
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.08))
            .label_style((FONT, 15))
            .x_label_formatter(&label)
            .y_label_formatter(&label)
            .x_desc(self.x)
            .y_desc(self.y)
            .draw()?;
        for curve in &self.curves {
            let style = curve.color.filled().stroke_width(2);
            chart
                .draw_series(LineSeries::new(curve.points.iter().copied(), style).point_size(3))?
                .label(&curve.label)
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style));
        }
        let rises = self.curves.iter().all(|it| it.points.is_sorted_by(|a, b| a.0 <= b.0));
        let corner =
            if rises { SeriesLabelPosition::UpperLeft } else { SeriesLabelPosition::UpperRight };
        let mut legend = chart.configure_series_labels();
        Ok(legend
            .position(corner)
            .label_font((FONT, 15))
            .background_style(WHITE.mix(0.8))
            .draw()?)
    }
}
