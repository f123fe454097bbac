//! Reads a child's output, without waiting for a daemon that holds the pipe open.

use std::io::{self, PipeReader, Read};
use std::os::fd::AsRawFd;

pub struct Output<'a> {
    pipe: PipeReader,
    /// Its other end is closed once the child has ended.
    ended: &'a PipeReader,
    /// From then on, how much of what was in the pipe is still to be read.
    left: Option<usize>,
}

impl<'a> Output<'a> {
    pub fn new(pipe: PipeReader, ended: &'a PipeReader) -> Self {
        Self { pipe, ended, left: None }
    }
}

impl Read for Output<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left.is_none() {
            let watch = |pipe: &PipeReader| libc::pollfd { fd: pipe.as_raw_fd(), events: libc::POLLIN, revents: 0 };
            let (mut watched, mut waiting) = ([watch(&self.pipe), watch(self.ended)], 0 as libc::c_int);
            // SAFETY: plain system calls, on open pipes and on memory of the sizes that they expect.
            let failed = unsafe {
                libc::poll(watched.as_mut_ptr(), 2, -1) < 0
                    || libc::ioctl(self.pipe.as_raw_fd(), libc::FIONREAD, &raw mut waiting) < 0
            };
            if failed {
                return Err(io::Error::last_os_error());
            }
            self.left = (watched[1].revents != 0).then_some(waiting as usize);
        }
        let most = self.left.map_or(buffer.len(), |left| left.min(buffer.len()));
        let length = if most == 0 { 0 } else { self.pipe.read(&mut buffer[..most])? };
        self.left = self.left.map(|left| left - length);
        Ok(length)
    }
}
