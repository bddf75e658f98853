//! The entry points for the host.

use super::{Writer, type_name};
use crate::ir::{Kernel, Steps};
use crate::print::names;
use crate::print::statement::Printer;
use crate::{ParamKind, entry_name};

impl Writer<'_> {
    pub(super) fn host_entry(&mut self, kernel: &Kernel) {
        let (id, signature) = (kernel.function, &kernel.signature);
        self.line(format!(
            "extern \"C\" int {}(const pq_geometry* geometry, void* const* args, pq_ulong first, \
             pq_ulong end) {{",
            entry_name(&signature.name)
        ));

        self.line(format!("pq_arena arena{{{}}};", signature.local_memory));
        for (index, param) in signature.params.iter().enumerate() {
            if param.kind == ParamKind::Local {
                self.line(format!(
                    "pq_ulong at{index} = arena.reserve((pq_size)args[{index}], {});",
                    param.ty.align
                ));
            }
        }
        if let Some(Steps {
            frames: [item, _], ..
        }) = kernel.steps
        {
            self.line(format!(
                "pq_ulong frames = arena.reserve(sizeof(r{item}) * geometry->items(), alignof(r{item}));"
            ));
        }
        self.line("if (!arena.allocate()) return 1;");

        let mut arguments = String::new();
        let all = &self.program.functions[id].params;
        let params = all[all.len() - signature.params.len()..]
            .iter()
            .zip(&signature.params);
        for (index, (own, param)) in params.enumerate() {
            let ty = type_name(&self.program.variables[own.variable].ty);
            let value = match param.kind {
                ParamKind::Value => format!("pq_read_unaligned<{ty}>(args[{index}])"),
                ParamKind::Local => format!("({ty})(arena.base + at{index})"),
                _ => format!("({ty})args[{index}]"),
            };
            self.line(format!("{ty} a{index} = {value};"));
            arguments += &format!(", a{index}");
        }

        let (name, launch) = (
            names::function(self.program, id),
            "*geometry, first, end, arena.base",
        );
        if let Some([stop, request]) = kernel.stop_words {
            self.line(format!(
                "pq_until_stopped(*geometry, first, end, a{stop}, a{request}, \
                 [&](pq_ulong first, pq_ulong end) PQ_INLINE_LAMBDA {{"
            ));
        }
        self.line(match kernel.steps {
            Some(Steps { frames: [item, group], in_step, last_state }) => format!(
                "pq_run_in_steps<{}, {in_step}, r{group}>({launch}, (r{item}*)(arena.base + frames), \
                 [=](const pq_ids& pq, r{item}& item, r{group}& group, int state) PQ_INLINE_LAMBDA {{ \
                 return {name}(pq, &item, &group, state{arguments}); }});",
                last_state.map_or(-1, |last| last as isize)
            ),
            None => format!(
                "pq_run<{}>({launch}, [=](const pq_ids& pq) PQ_INLINE_LAMBDA {{ {name}(pq{arguments}); }});",
                signature.observes_groups
            ),
        });
        if kernel.stop_words.is_some() {
            self.line("});");
        }
        self.line("return 0;");
        self.line("}");
    }
}
