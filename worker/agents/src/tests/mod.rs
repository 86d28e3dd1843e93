//! Plays the transcripts in this folder. In each, `==` begins a case, a line at the margin is
//! something that happens, and the indented lines under it are all that the driver then does.
//!
//! | Line | What happens |
//! |---|---|
//! | `given NAME` | one of the openings in `givens.txt`, whose output is not shown |
//! | `spawn PROTOCOL` | a driver starts |
//! | `start TURN {…}` | an order, with the fields of `Start` that differ from the usual |
//! | `steer PROMPT TEXT`, `stop`, `probe`, `allow`, `deny` | an order for the last turn or request |
//! | `fill {…}`, `query STEP {…}` | a person's answers to the last questions, or a query |
//! | `reply METHOD {…}`, `error METHOD {…}` | the agent answers our oldest such call |
//! | `notify METHOD {…}`, `request ID METHOD {…}`, `line TEXT`, `too-long HEAD` | the agent writes |
//! | `answer`, `state` | shows the last turn's final answer, or the stored driver |

mod player;

fn check(transcript: &str) {
    for case in transcript.split("\n\n") {
        let played = player::play(case);
        assert!(played.trim_end() == case.trim_end(), "expected:\n{case}\n\nplayed:\n{played}");
    }
}

macro_rules! transcripts {
    ($($name:ident),* $(,)?) => {$(
        #[test]
        fn $name() {
            check(&include_str!(concat!(stringify!($name), ".txt")).replace('\r', ""));
        }
    )*};
}

transcripts! {
    wire,
    app_server_opening,
    app_server_turns,
    app_server_approvals,
    app_server_stopping,
    app_server_goals,
    app_server_commands,
    app_server_queries,
    acp_opening,
    acp_turns,
    acp_queries,
    questions,
}
