//! Runs one thread of PTX on the CPU, as NVIDIA's PTX ISA describes it. It stops at anything that it does not know.

mod float;
mod instruction;
mod integer;
mod machine;
mod memory;
mod parse;

pub use self::machine::{Machine, THREAD};
pub use self::memory::Space;
pub use self::parse::Module;

/// Why a run has no result.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    #[error("it uses `{0}`, which cannot be run here")]
    Unknown(String),
    #[error("PTX does not say what {0} gives")]
    Unspecified(&'static str),
    #[error("it reaches memory that it was not given")]
    Fault,
    #[error("it traps, or runs for too long")]
    Endless,
}

/// The lowest bits.
pub fn mask(bits: u32) -> u128 {
    u128::MAX.checked_shr(128 - bits).unwrap_or(0)
}

pub fn signed(value: u128, bits: u32) -> i128 {
    (value << (128 - bits)).cast_signed() >> (128 - bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the instructions leave in `%r0`.
    fn result_of(code: &str) -> Result<u32, Stop> {
        let registers = ".reg .b32 %r<3>; .reg .b16 %h<2>; .reg .b64 %d<2>; .reg .pred %p<2>; .local .b8 m[8];";
        let module =
            Module::parse(&format!(".func (.param .b32 r) f() {{ {registers} {code}; st.param.b32 [r], %r0; ret; }}"));
        Ok(u32::from_le_bytes(Machine::new(&module, 0).call("f", &[])?.try_into().unwrap()))
    }

    #[test]
    fn the_corners_of_the_isa_are_kept() {
        for (code, expected) in [
            ("shl.b32 %r0, 1, 32", 0),
            ("shr.s32 %r0, -8, 99", u32::MAX),
            ("prmt.b32 %r0, 0x00008012, 0x34, 0x4910U", 0x34ff_8012),
            ("bfe.s32 %r0, 0x80000000, 28, 8", 0xffff_fff8),
            ("bfi.b32 %r0, 0xff, 0, 28, 8", 0xf000_0000),
            ("shf.l.wrap.b32 %r0, 0x80000000, 1, 33", 3),
            ("add.cc.u32 %r1, -1, 1; addc.u32 %r0, 5, 0", 6),
            ("cvt.rzi.s32.f32 %r0, 0fFF800000", 0x8000_0000),
            ("cvt.rn.bf16.s32 %h0, 0x10100001; mov.b32 %r0, {%h0, 0}", 0x4d81),
            ("cvt.rn.f16x2.f32 %r0, 0f3F800000, 0f40000000", 0x3c00_4000),
            ("min.f32 %r0, 0f00000000, 0f80000000", 0x8000_0000),
            ("copysign.f32 %r0, 0f80000000, 0f3F800000", 0xbf80_0000),
            (
                "setp.ltu.f32 %p0, 0f7FC00000, 0f00000000; mov.b32 %r0, 1; @!%p0 bra L; mov.b32 %r0, 2; L: fence.sc.sys",
                2,
            ),
            ("st.local.b8 [m+1], 128; mov.b64 %d0, m; cvta.local.u64 %d1, %d0; ld.s8 %r0, [%d1+1]", 0xffff_ff80),
        ] {
            assert_eq!(result_of(code), Ok(expected), "{code}");
        }
    }

    #[test]
    fn nothing_is_guessed() {
        for code in [
            "add.sat.s32 %r0, 1, 2",
            "div.approx.f32 %r0, %r1, %r2",
            "bar.sync 0",
            "mov.u32 %r0, %clock",
            "add.rn.s32 %r0, 1, 1",
        ] {
            assert!(matches!(result_of(code), Err(Stop::Unknown(_))), "{code}");
        }
        assert!(matches!(result_of("div.u32 %r0, 1, 0"), Err(Stop::Unspecified(_))));
        assert_eq!(result_of("mov.b64 %d0, m; ld.b32 %r0, [%d0]"), Err(Stop::Fault));
        assert_eq!(result_of("L: bra.uni L"), Err(Stop::Endless));
    }
}
