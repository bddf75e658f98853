//! Branches, barriers, waits and messages.

use std::sync::atomic::{Ordering, fence};

use super::table::{Pure, Table};
use crate::isa::instruction::{M0, VCC};
use crate::isa::wave::{State, Wave};
use crate::report::stop;
use crate::{clock, events};

fn branch(table: &mut Table, name: &str, is_taken: impl Fn(&Wave) -> bool + Pure) {
    table.define(name, move |wave, op| {
        if is_taken(wave) {
            wave.pc = wave.pc.wrapping_add_signed(4 * i64::from(op.bits as i16));
        }
    });
}

pub fn define(table: &mut Table) {
    branch(table, "s_branch", |_| true);
    branch(table, "s_cbranch_scc0", |wave| !wave.scc);
    branch(table, "s_cbranch_scc1", |wave| wave.scc);
    branch(table, "s_cbranch_vccz", |wave| wave.pair(VCC) == 0);
    branch(table, "s_cbranch_vccnz", |wave| wave.pair(VCC) != 0);
    branch(table, "s_cbranch_execz", |wave| wave.exec() == 0);
    branch(table, "s_cbranch_execnz", |wave| wave.exec() != 0);
    table.define("s_getpc_b64", |wave, op| {
        wave.set_scalar(&op.operands[0], wave.pc);
    });
    table.define("s_setpc_b64", |wave, op| {
        wave.pc = wave.scalar(&op.operands[0]);
    });
    table.define("s_swappc_b64", |wave, op| {
        let target = wave.scalar(&op.operands[1]);
        wave.set_scalar(&op.operands[0], wave.pc);
        wave.pc = target;
    });

    table.define("s_endpgm", |wave, _| wave.state = State::Ended);
    table.define("s_barrier", |wave, _| wave.state = State::AtBarrier);
    table.define("s_sleep", |wave, _| wave.state = State::Polling);
    table.define("s_trap", |_, _| stop("a kernel trapped"));
    table.define("s_sendmsg", |wave, op| match op.bits as u16 {
        1 => events::interrupt(wave.scalars[M0] as u8),
        _ => op.unsupported("this message"),
    });
    for name in ["s_memtime", "s_memrealtime"] {
        table.define(name, |wave, op| {
            wave.set_scalar(&op.operands[0], clock::now());
        });
    }

    // Each instruction is complete before the next begins, and there are no caches.
    let idle = ["s_nop", "v_nop", "s_waitcnt", "s_setprio"];
    for name in idle.iter().chain(&["s_icache_inv", "s_dcache_inv"]) {
        table.define(name, |_, _| {});
    }
    for name in ["buffer_wbl2", "s_dcache_wb"] {
        table.define(name, |_, _| fence(Ordering::SeqCst));
    }
    // An acquire, as in a loop that waits for the host or another wave.
    table.define("buffer_inv", |wave, _| {
        fence(Ordering::SeqCst);
        wave.state = State::Polling;
    });

    table.define("s_set_gpr_idx_on", |wave, op| {
        let index = wave.scalar::<u32>(&op.operands[0]) as u8 as usize;
        wave.indexing = match op.bits >> 8 & 15 {
            0b0001 => (index, 0),
            0b1000 => (0, index),
            _ => op.unsupported("this mode"),
        };
    });
    table.define("s_set_gpr_idx_off", |wave, _| wave.indexing = (0, 0));
}
