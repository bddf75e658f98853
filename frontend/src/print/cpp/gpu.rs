//! The entry points for HIP and CUDA.

use super::{Writer, type_name};
use crate::ir::Kernel;
use crate::print::names;
use crate::print::statement::Printer;
use crate::{Dialect, FIRST_AWAITING_ARCH, ParamKind, entry_name};

impl Writer<'_> {
    pub(super) fn gpu_entry(&mut self, kernel: &Kernel) {
        let signature = &kernel.signature;
        let function = &self.program.functions[kernel.function];
        let (mut params, mut arguments) = (String::new(), String::new());
        for (index, (own, param)) in function.params.iter().zip(&signature.params).enumerate() {
            let variable = &self.program.variables[own.variable];
            let ty = type_name(&variable.ty);
            if param.kind == ParamKind::Local {
                params += &format!("pq_uint a{index}, ");
                arguments += &format!(", ({ty})(pq_shared + a{index})");
            } else {
                let restricts = variable.qualifiers.is_restrict && param.kind != ParamKind::Value;
                let restrict = if restricts { " __restrict__" } else { "" };
                params += &format!("{ty}{restrict} a{index}, ");
                arguments += &format!(", a{index}");
            }
        }
        let items: Option<u64> = function.required_items();
        // A checked form may need more registers, and must still take its kernel's largest group.
        let checked = kernel.stop_words.and(signature.max_group_size);
        // HIP's second bound counts waves, not groups.
        let resident = (function.groups.resident).filter(|_| self.dialect == Some(Dialect::Cuda));
        let bounds = match (
            items.or(checked.map(|size| size as u64)),
            items.and(resident),
        ) {
            (Some(items @ ..=1024u64), None) => format!(" __launch_bounds__({items})"),
            (Some(items @ ..=1024), Some(groups)) => {
                format!(" __launch_bounds__({items}, {groups})")
            }
            _ => String::new(),
        };
        let name = entry_name(&signature.name);
        self.line(format!(
            "extern \"C\" __global__ void{bounds} {name}({params}pq_ids pq) {{"
        ));
        if let Some([x, y, z]) = signature.required_group {
            self.line(format!("pq_assume_group({x}, {y}, {z});"));
        }
        if signature.awaits_predecessor {
            self.line(format!(
                "#if defined(PQ_CUDA) && __CUDA_ARCH__ >= {FIRST_AWAITING_ARCH}0"
            ));
            self.line(format!("pq_await_predecessor(pq, {});", kernel.is_brief));
            self.line("#endif");
        }
        let function: String = names::function(self.program, kernel.function);
        self.line(format!("{function}(pq{arguments});"));
        self.line("}");
    }
}
