//! Nothing that agentbot started outlives its use.

use agentbot_testkit::scripted::Wire;
use agentbot_testkit::{Gate, Process, RealAgent, Scripted, Signal, Step, wait_until};

use crate::scene::{Scene, answer};

const WITH_CHILDREN: &str = "serve [[spawn]] [[spawn-detached]]";

/// Those of the agent's own processes, and of the ones that it left running, that are alive.
fn tree(scene: &Scene<Scripted>) -> Vec<Process> {
    let ever = [scene.agent.pids(), scene.agent.spawned()].concat();
    scene.bot.processes().into_iter().filter(|process| ever.contains(&process.pid)).collect()
}

fn pids(processes: Vec<Process>) -> Vec<u32> {
    processes.iter().map(|process| process.pid).collect()
}

#[test]
fn one_tree_outlives_five_workers_and_none_the_server() {
    let scene = Scene::scripted(Wire::AppServer);
    let prompt = scene.begin(&scene.chat, WITH_CHILDREN, "never");
    wait_until("the agent and its two children", || tree(&scene).len() == 3);
    let before = tree(&scene);

    for _ in 0..5 {
        scene.bot.kill_worker();
        assert_eq!(tree(&scene), before);
    }
    scene.bot.stop();

    assert_eq!(scene.bot.processes(), []);
    assert_eq!((scene.agent.pids().len(), scene.agent.prompts()), (1, vec!["serve".into()]));
    prompt.wait_reactions(&["CrossMark"]);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn no_command_of_codex_outlives_the_server() {
    let scene = Scene::real(RealAgent::Codex);
    let gate = Gate::new();
    let detach = "setsid sh -c 'touch detached; exec sleep 600' > /dev/null 2>&1 & until [ -e detached ]; do :; done";
    scene.agent.on("serve", [Step::run(detach), Step::answer("Serving.").after(&gate)]);
    scene.chat.say("serve");
    gate.wait_reached();
    wait_until("the command", || scene.bot.processes().iter().any(|process| process.args == ["sleep", "600"]));

    scene.bot.kill_worker();
    scene.bot.stop();
    assert_eq!(scene.bot.processes(), []);
}

#[test]
fn the_children_of_a_killed_agent_or_keeper_are_ended() {
    for kills_keeper in [false, true] {
        let scene = Scene::scripted(Wire::Acp);
        scene.ask(WITH_CHILDREN);
        let is_keeper = |process: &Process| process.args.get(1).is_some_and(|role| role == "keeper");
        let keeper = scene.bot.processes().into_iter().find(is_keeper).unwrap();

        scene.bot.kill(if kills_keeper { keeper.pid } else { scene.bot.agent_pid("scripted") });

        scene.wait_agents_gone();
        assert_eq!(scene.ask("next"), "echo: next");
        assert_eq!(pids(tree(&scene)), [scene.bot.agent_pid("scripted")]);
    }
}

#[test]
fn idle_tasks_lose_their_processes_and_still_resume() {
    let scene = Scene::scripted_with(Wire::AppServer, "defaults: {idleTimeout: 1s}");
    let busy = scene.begin(&scene.chat, "busy", "go");
    let groups: Vec<_> = (0..25).map(|_| scene.feishu.new_group()).collect();
    let prompts: Vec<_> = groups.iter().map(|group| group.say("serve [[spawn]]")).collect();
    prompts.iter().for_each(|prompt| prompt.wait_reactions(&["DONE"]));
    scene.skip_to(60);
    wait_until("the agent and its 25 children", || tree(&scene).len() == 26);

    scene.agent.release("go");
    assert_eq!(answer(&scene.chat, &busy), "echo: busy");
    scene.wait_agents_gone();

    assert_eq!(answer(&groups[7], &groups[7].say("again")), "echo: again");
    let sessions = scene.sessions();
    assert!(sessions[1..26].contains(&sessions[26]));
}

#[test]
fn term_ends_the_supervisor_and_its_worker() {
    let scene = Scene::scripted(Wire::Acp);
    scene.ask(WITH_CHILDREN);
    let server = [scene.bot.supervisor_pid(), scene.bot.worker_pid()];

    scene.bot.signal(server[0], Signal::TERM);

    wait_until("the server to end", || !pids(scene.bot.processes()).iter().any(|pid| server.contains(pid)));
    wait_until("the connection to close", || scene.feishu.sockets() == 0);
    assert_eq!((scene.bot.status()["running"].clone(), scene.feishu.connections()), (false.into(), 1));
    scene.bot.stop();
    assert_eq!(scene.bot.processes(), []);
}
