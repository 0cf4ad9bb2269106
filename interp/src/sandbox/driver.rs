//! The one loop that plays a test, on any engine, and on one build or two.

/// Makes the calls that a [`Script`](super::Script) asks for. `Scripts` is one for each build.
pub trait Executor<Scripts> {
    /// How the test ended, or why the executor gave up on it.
    type Stop;

    /// Runs the current call until it has returned. At first there is none.
    fn run_call(&mut self, scripts: &mut Scripts) -> impl Future<Output = Result<(), Self::Stop>>;

    /// Hands what the call returned to the script.
    fn complete_call(&mut self, scripts: &mut Scripts) -> Result<(), Self::Stop>;

    /// Takes the script's next call.
    fn start_call(&mut self, scripts: &mut Scripts) -> Result<(), Self::Stop>;
}

/// Plays a test to its end, from its start or from the middle of a call.
pub async fn play<Scripts, E: Executor<Scripts>>(
    executor: &mut E,
    scripts: &mut Scripts,
) -> E::Stop {
    loop {
        let turn = executor.run_call(scripts).await.and_then(|()| executor.complete_call(scripts));
        if let Err(stop) = turn.and_then(|()| executor.start_call(scripts)) {
            return stop;
        }
    }
}
