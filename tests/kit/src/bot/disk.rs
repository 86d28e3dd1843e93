//! A full disk that needs no privileges: a limit on the size of the files that the server writes.

use std::process::Command;

use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

use super::{Bot, Run};

impl Bot {
    /// `server start`, so that a write beyond the limit fails and does not kill the writer.
    #[track_caller]
    pub fn start_on_fillable_disk(&self) {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", r#"trap '' XFSZ; exec "$0" server start"#]).arg(&self.exe);
        Run::of(shell.env_clear().envs(self.env.clone()).current_dir(self.project()), "").ok();
    }

    /// Fails every write to a file by the supervisor, its workers and the keepers. Running agents are spared.
    pub fn fill_disk(&self) {
        self.limit_files(Some(0));
    }

    pub fn free_disk(&self) {
        self.limit_files(getrlimit(Resource::Fsize).current);
    }

    fn limit_files(&self, current: Option<u64>) {
        let limit = Rlimit { current, ..getrlimit(Resource::Fsize) };
        for role in ["supervisor", "worker", "keeper"] {
            for pid in self.pids_in_role(role) {
                prlimit(Pid::from_raw(pid as i32), Resource::Fsize, limit).unwrap();
            }
        }
    }

    /// The processes that run as `supervisor`, `worker` or `keeper`.
    pub fn pids_in_role(&self, role: &str) -> Vec<u32> {
        self.processes().iter().filter(|each| each.args.iter().any(|arg| arg == role)).map(|each| each.pid).collect()
    }
}
