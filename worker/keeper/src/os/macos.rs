#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd};
use std::{io, ptr};

use libc::{c_int, pid_t, proc_bsdinfo, socklen_t};
use rustix::process::getsid;

use super::unix::pid;
use crate::process::{Identity, Process};
use crate::socket::Stream;
use crate::tree::Root;

pub fn peer_pid(Stream::UdSocket(stream): &Stream) -> Option<u32> {
    let mut peer: pid_t = 0;
    let mut size = size_of::<pid_t>() as socklen_t;
    let socket = stream.as_fd().as_raw_fd();
    // SAFETY: the socket is open, and `size` is the size of `peer`.
    let result =
        unsafe { libc::getsockopt(socket, libc::SOL_LOCAL, libc::LOCAL_PEERPID, (&raw mut peer).cast(), &mut size) };
    peer.try_into().ok().filter(|_| result == 0)
}

/// Start times are dates here, so they tell boots apart by themselves.
pub fn boot() -> String {
    String::new()
}

pub fn processes() -> io::Result<Vec<Process>> {
    /// For processes that start between the two calls.
    const SPARE: usize = 256;
    let count = |result: c_int| usize::try_from(result).map_err(|_| io::Error::last_os_error());
    // SAFETY: with no buffer the call only counts.
    let mut pids: Vec<pid_t> = vec![0; count(unsafe { libc::proc_listallpids(ptr::null_mut(), 0) })? + SPARE];
    let size = size_of_val(pids.as_slice()) as c_int;
    // SAFETY: `size` is the size of the buffer in bytes.
    let listed = count(unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size) })?;
    Ok(pids.into_iter().take(listed).filter_map(|pid| inspect(pid.try_into().ok()?)).collect())
}

pub fn inspect(pid: u32) -> Option<Process> {
    let mut info = MaybeUninit::<proc_bsdinfo>::zeroed();
    let size = size_of::<proc_bsdinfo>() as c_int;
    // SAFETY: `size` is the size of `info`, a struct of integers for which zeroes are valid too.
    let (filled, info) = unsafe {
        let filled =
            libc::proc_pidinfo(pid.try_into().ok()?, libc::PROC_PIDTBSDINFO, 0, info.as_mut_ptr().cast(), size);
        (filled, info.assume_init())
    };
    (filled == size && info.pbi_status != libc::SZOMB).then(|| Process {
        id: Identity { pid, started: info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec },
        parent: info.pbi_ppid,
    })
}

/// macOS has no way to adopt orphans, so an orphan that also left the keeper's session escapes.
pub fn keep_descendants(_mark: u64) -> io::Result<()> {
    Ok(())
}

/// A session's number can be reused once it is empty, so it counts only while a known member is still in it.
pub fn is_kept(process: Identity, root: &Root, witnesses: &[Identity]) -> bool {
    let in_session = |process: &Identity| {
        let session = pid(process.pid).and_then(|pid| getsid(Some(pid)).ok());
        session.is_some() && session == pid(root.keeper.pid)
    };
    in_session(&process) && witnesses.iter().any(in_session)
}
