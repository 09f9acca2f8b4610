use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::*;
use crate::model::event::Payload;
use crate::model::task::task_in_a_circle;

const IDS: [&str; 4] = ["a", "b", "c", "d"];

fn event(sender: &str, r#type: EventType, kind: &str, fields: Value) -> Event {
    Event::new("t", sender, r#type, Payload::new(kind, fields))
}

fn ids(entries: Vec<&Entry>) -> Vec<&str> {
    entries.into_iter().map(Entry::id).collect()
}

#[test]
fn a_plan_goes_on_by_itself_only_if_a_run_or_a_command_made_it() {
    let tasks =
        json!({"tasks": [{"taskId": "a"}, {"taskId": "c", "dependsOn": ["a"]}, {"taskId": "b"}]});
    for (sender, is_from_a_run, next) in
        [(CLI, false, "b"), ("run", true, "b"), ("agent", false, "c")]
    {
        let mut ledger = Ledger::default();
        ledger.apply(
            &event(sender, EventType::Insight, PLAN, tasks.clone()),
            is_from_a_run,
        );
        ledger.apply(
            &event(
                REACTOR,
                EventType::Verification,
                COMPLETED,
                json!({"taskId": "a"}),
            ),
            false,
        );
        assert_eq!(ids(ledger.released_by("a")), [next]);
    }
}

fn any_event() -> impl Strategy<Value = (Event, bool)> {
    let statuses = vec!["running", "failed", "waiting_review", "cancelled"];
    let parts = (
        0..20_u8,
        select(&IDS[..]),
        select(&IDS[..]),
        select(&["none", "required", "final"][..]),
        select(statuses),
        any::<bool>(),
    );
    parts.prop_map(|(choice, id, other, review, status, is_from_a_run)| {
        let (r#type, kind, fields) = match choice {
            0..=3 => (
                EventType::Insight,
                PLAN,
                json!({"tasks": [{"taskId": id, "review": review}]}),
            ),
            4..=6 => (
                EventType::Signal,
                READY,
                json!({"taskId": id, "review": review}),
            ),
            7..=9 => (
                EventType::Signal,
                READY,
                json!({"taskId": id, "dependsOn": [other]}),
            ),
            10..=12 => (EventType::Verification, COMPLETED, json!({"taskId": id})),
            13..=15 => (
                EventType::Signal,
                STATUS,
                json!({"taskId": id, "status": status}),
            ),
            16 => (
                EventType::Signal,
                STATUS,
                json!({"taskId": id, "status": "blocked", "summary": NO_ENERGY}),
            ),
            17 | 18 => (EventType::Signal, ENERGY_ADD, json!({})),
            _ => (EventType::Signal, KILL, json!({})),
        };
        let mut made = event("sender", r#type, kind, fields);
        made.confined = is_from_a_run && kind != STATUS;
        (made, is_from_a_run)
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, ..crate::base::seeded() })]

    #[test]
    fn no_event_loses_a_task_or_gets_it_past_a_person(events in prop::collection::vec(any_event(), 1..25)) {
        let mut ledger = Ledger::default();
        for (event, is_from_a_run) in &events {
            let before = ledger.clone();
            ledger.apply(event, *is_from_a_run);
            prop_assert!(!before.is_killed || ledger == before);
            for old in before.entries() {
                let new = ledger.get(old.id()).unwrap();
                let has_become = |status| old.status != status && new.status == status;
                if event.confined && old.task.needs_a_person() && event.payload.kind == COMPLETED {
                    prop_assert!(!has_become(TaskStatus::Completed));
                }
                if event.confined && old.status.is_closed() {
                    prop_assert!(new.status.is_closed());
                }
                if has_become(TaskStatus::Ready) && event.payload.kind == READY {
                    prop_assert!(!new.is_a_gate() && new.task.dependencies().iter().all(|other| before.is_completed(other)));
                }
            }
            for entry in ledger.released_by("a") {
                prop_assert!(entry.status == TaskStatus::Planned && ledger.awaited_by(entry).is_none() && !ledger.is_killed);
            }
        }
    }

    #[test]
    fn a_circle_is_found_exactly_when_the_tasks_have_no_order(needs in prop::collection::vec(prop::collection::vec(select(&IDS[..]), 0..2), 4)) {
        let task = |(id, needs): (&&str, &Vec<&str>)| Task { depends_on: Some(needs.iter().map(ToString::to_string).collect()), ..Task::named(id) };
        let tasks: Vec<Task> = IDS.iter().zip(&needs).map(task).collect();
        let mut done: Vec<&String> = Vec::new();
        while let Some(free) = tasks.iter().find(|task| !done.contains(&&task.task_id) && task.dependencies().iter().all(|other| done.contains(&other))) {
            done.push(&free.task_id);
        }
        prop_assert_eq!(task_in_a_circle(&tasks).is_some(), done.len() < tasks.len());
    }
}
