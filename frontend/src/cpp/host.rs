//! The entry points for the host.

use super::{Writer, type_name};
use crate::analysis::Kernel;
use crate::{ParamKind, Signature, entry_name};

impl Writer<'_> {
    pub(super) fn host_entry(&mut self, kernel: &Kernel, signature: &Signature) {
        let id = kernel.function;
        let last_known = self.analysis.facts[id]
            .has_barrier
            .then(|| self.state_machine(kernel));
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
        if last_known.is_some() {
            self.line(format!(
                "pq_ulong frames = arena.reserve(sizeof(frame{id}) * geometry->items(), alignof(frame{id}));"
            ));
        }
        self.line("if (!arena.allocate()) return 1;");

        let mut arguments = String::new();
        let params = self.program.functions[id]
            .params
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

        let (name, launch) = (self.function_name(id), "*geometry, first, end, arena.base");
        self.line(match last_known {
            Some(last_known) => format!(
                "pq_run_in_steps<{last_known}, group{id}>({launch}, (frame{id}*)(arena.base + frames), \
                 [=](const pq_ids& pq, frame{id}& item, group{id}& group, int state) PQ_INLINE_LAMBDA {{ \
                 return {name}(pq, item, group, state{arguments}); }});"
            ),
            None => format!(
                "pq_run<{}>({launch}, [=](const pq_ids& pq) PQ_INLINE_LAMBDA {{ {name}(pq{arguments}); }});",
                signature.observes_groups
            ),
        });
        self.line("return 0;\n}");
    }
}
