//! A thread's memory: objects that lie far apart, each in one state space.

use super::Stop;

/// In bytes, of one object.
pub const LARGEST: usize = 1 << 18;
/// Objects start at multiples of this, and each space's window of generic addresses at multiples of the next.
const STRIDE: u128 = 1 << 20;
const WINDOW: u128 = 1 << 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Shared,
    Const,
    Local,
    Param,
}

impl Space {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "global" => Self::Global,
            "shared" | "shared::cta" => Self::Shared,
            "const" => Self::Const,
            "local" => Self::Local,
            "param" | "param::func" | "param::entry" => Self::Param,
            _ => return None,
        })
    }

    /// What `cvta` adds.
    pub fn window(self) -> u128 {
        self as u128 * WINDOW
    }

    pub fn holds(self, generic: u128) -> bool {
        generic / WINDOW == self as u128
    }
}

#[derive(Default)]
pub struct Memory {
    pub objects: Vec<(Space, Vec<u8>)>,
}

impl Memory {
    /// Gives its address in its own space.
    pub fn add(&mut self, space: Space, bytes: Vec<u8>) -> u128 {
        self.objects.push((space, bytes));
        self.objects.len() as u128 * STRIDE
    }

    /// All from an address to its object's end. With no space, the address is generic.
    pub fn from(&mut self, space: Option<Space>, address: u128) -> Result<&mut [u8], Stop> {
        let generic = address + space.map_or(0, Space::window);
        let index = (generic % WINDOW / STRIDE) as usize;
        let object = self.objects.get_mut(index.wrapping_sub(1)).filter(|(own, _)| own.holds(generic));
        object.and_then(|(_, bytes)| bytes.get_mut((generic % STRIDE) as usize..)).ok_or(Stop::Fault)
    }

    /// An access must be aligned to its size.
    pub fn at(&mut self, space: Option<Space>, address: u128, size: usize) -> Result<&mut [u8], Stop> {
        self.from(space, address)?.get_mut(..size).filter(|_| address.is_multiple_of(size as u128)).ok_or(Stop::Fault)
    }
}

pub fn number_in(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u128::from(byte))
}
