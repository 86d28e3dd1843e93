use std::{fs, io};

use interprocess::local_socket::traits::StreamCommon;
use rustix::process::{Resource, Rlimit, getpid, getrlimit, set_child_subreaper, setrlimit};

use crate::process::{Identity, Process};
use crate::socket::Stream;
use crate::tree::Root;

pub fn peer_pid(stream: &Stream) -> Option<u32> {
    stream.peer_creds().ok()?.pid()?.try_into().ok().filter(|&pid| pid != 0)
}

pub fn boot() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}

pub fn processes() -> io::Result<Vec<Process>> {
    Ok(fs::read_dir("/proc")?.filter_map(|entry| inspect(entry.ok()?.file_name().to_str()?.parse().ok()?)).collect())
}

pub fn inspect(pid: u32) -> Option<Process> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The second field is the program's name in parentheses, and may hold any bytes.
    let after_name = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
    let fields: Vec<&str> = after_name.split_ascii_whitespace().collect();
    let field = |number: usize| fields.get(number - 3).copied();
    let (state, parent, threads, started) = (field(3)?, field(4)?, field(20)?, field(22)?);
    // A process whose first thread has exited looks like a zombie while the others run on.
    if matches!(state, "Z" | "X") && matches!(threads, "0" | "1") {
        return None;
    }
    Some(Process { id: Identity { pid, started: started.parse().ok()? }, parent: parent.parse().ok()? })
}

/// Orphans are adopted by the keeper, and so stay its descendants while it lives.
///
/// To be found after its death they carry the mark as their limit on file locks. Linux does not enforce that limit,
/// but passes it on through forks, new sessions and cleared environments.
pub fn keep_descendants(mark: u64) -> io::Result<()> {
    // Emulators and a low hard limit refuse one or the other, and either alone finds nearly everything.
    let adopting = set_child_subreaper(Some(getpid()));
    let marking = setrlimit(Resource::Locks, Rlimit { current: Some(mark), ..getrlimit(Resource::Locks) });
    Ok(adopting.or(marking)?)
}

pub fn is_kept(process: Identity, root: &Root, _witnesses: &[Identity]) -> bool {
    let limits = fs::read_to_string(format!("/proc/{}/limits", process.pid)).unwrap_or_default();
    let locks = limits.lines().find_map(|line| line.strip_prefix("Max file locks"));
    locks.and_then(|locks| locks.split_ascii_whitespace().next()?.parse().ok()) == Some(root.mark)
}
