//! Drawing a history's branches in lanes of fixed width, one row a turn.

use agentbot_model::TurnId;

/// `turns` are newest first, each with its parent. The current one is drawn filled.
pub fn lanes(turns: &[(TurnId, Option<TurnId>)], current: Option<TurnId>) -> Vec<String> {
    // The turn that each lane is heading for.
    let mut lanes: Vec<Option<TurnId>> = Vec::new();
    let mut rows = Vec::new();
    for &(turn, parent) in turns {
        let heading_here = |lane: &Option<TurnId>| *lane == Some(turn);
        let free = || lanes.iter().position(Option::is_none);
        let own = lanes.iter().position(heading_here).or_else(free).unwrap_or(lanes.len());
        lanes.resize(lanes.len().max(own + 1), None);
        let last_joining = lanes.iter().rposition(heading_here).unwrap_or(own).max(own);

        let mut row = String::new();
        for (at, lane) in lanes.iter().enumerate() {
            let bridged = (own..last_joining).contains(&at);
            row.push(match (at == own, heading_here(lane), lane.is_some(), bridged) {
                (true, ..) if current == Some(turn) => '●',
                (true, ..) => '○',
                (_, true, _, true) => '┴',
                (_, true, _, false) => '┘',
                (_, _, true, true) => '┼',
                (_, _, true, false) => '│',
                (_, _, false, true) => '─',
                (_, _, false, false) => ' ',
            });
            row.push(if bridged { '─' } else { ' ' });
        }
        rows.push(row.trim_end().to_owned());
        lanes.iter_mut().filter(|lane| heading_here(lane)).for_each(|lane| *lane = None);
        lanes[own] = parent;
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn branches_join_at_the_turn_that_they_grew_from() {
        let turns = [(6, 1), (5, 2), (4, 1), (3, 2), (2, 1), (1, 0)];
        let turns = turns.map(|(turn, parent)| (TurnId(turn), (parent > 0).then_some(TurnId(parent))));
        assert_eq!(lanes(&turns, Some(TurnId(6))), ["●", "│ ○", "│ │ ○", "│ │ │ ○", "│ ○─┼─┘", "○─┴─┘"]);
    }
}
