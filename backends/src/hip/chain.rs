//! A graph of launches in a row, whose nodes can be given other kernels and arguments.
//!
//! It is made node by node: a capture would fail any other thread's wait for the whole device.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use super::context::Context;
use super::driver::Driver;
use super::graph::Graph;
use super::packed::Packed;
use super::sys::{self, CudaEdge, CudaKernelNode, Handle, HipKernelNode, KernelNodes, Status};
use super::vendor::Vendor;
use crate::table::Called;
use crate::{Result, Workaround};

/// The updates for each node after which a graph that keeps them all is worn out.
const MOST_UPDATES: usize = 128;

pub(super) struct Chain {
    pub graph: Graph,
    api: &'static KernelNodes,
    nodes: Vec<Handle>,
    /// What the nodes hold.
    launches: Packed,
    updates: usize,
}

// SAFETY: nodes are parts of the graph, and are used only through `&mut self`.
unsafe impl Send for Chain {}
// SAFETY: as above.
unsafe impl Sync for Chain {}

impl Chain {
    /// # Safety
    /// The kernels of `launches` outlive it.
    pub unsafe fn new(context: &Arc<Context>, launches: Packed) -> Result<Self> {
        let driver: &'static Driver = context.driver;
        let (Some(graphs), Some(api)) = (&driver.graphs, &driver.kernel_nodes) else {
            unreachable!("only a device that has both gathers launches")
        };
        let early_edges = (driver.edges.as_ref()).filter(|_| launches.all_start_early());
        let early = CudaEdge {
            from_port: sys::CUDA_EARLY_PORT as u8,
            kind: sys::CUDA_EARLY_EDGE as u8,
            ..Default::default()
        };
        let _bound = context.bind()?;
        let (mut graph, mut nodes) = (Graph::empty(context, graphs), Vec::<Handle>::new());
        // SAFETY: the driver copies a node's parameters, and writes one handle in each call that
        // makes something. The caller vouches for the kernels.
        unsafe {
            graph.source = driver.get(|out| api.create(out, 0))?;
            for index in 0..launches.len() {
                let after: &[Handle] = match early_edges {
                    Some(_) => &[],
                    None => &nodes[index.saturating_sub(1)..],
                };
                let mut node: Handle = null_mut();
                driver.check(with_node(driver, &launches, index, |params| {
                    let (count, after) = (after.len(), after.first().map(std::ptr::from_ref));
                    api.add(
                        &raw mut node,
                        graph.source,
                        after.unwrap_or_default(),
                        count,
                        params,
                    )
                }))?;
                if let (Some(edges), Some(before)) = (early_edges, nodes.last()) {
                    driver.check(edges.add(graph.source, before, &node, &early, 1))?;
                }
                nodes.push(node);
            }
            graph.executable = driver.get(|out| graphs.instantiate(out, graph.source, 0))?;
        }
        Ok(Self {
            graph,
            api,
            nodes,
            launches,
            updates: 0,
        })
    }

    /// # Safety
    /// As for `Batch::update`, and the context is bound.
    pub unsafe fn update(&mut self, context: &Context, launches: &mut Packed) -> Result<bool> {
        launches.pad_to(&self.launches);
        let (driver, before) = (context.driver, self.updates);
        for (index, &node) in self.nodes.iter().enumerate() {
            if !launches.is_same_at(index, &self.launches) {
                // SAFETY: the node is of the graph's source, and the driver copies the parameters.
                driver.check(with_node(driver, launches, index, |params| unsafe {
                    self.api.update(self.graph.executable, node, params)
                }))?;
                self.updates += 1;
            }
        }
        if self.updates != before {
            self.launches.copy_from(launches);
        }
        Ok(driver.vendor == Vendor::Amd
            && context.workarounds.has(Workaround::RenewUpdatedGraphs)
            && self.updates > MOST_UPDATES * self.nodes.len())
    }
}

/// Gives `call` the vendor's description of a node.
fn with_node(
    driver: &Driver,
    launches: &Packed,
    index: usize,
    call: impl FnOnce(*const c_void) -> Called<Status>,
) -> Called<Status> {
    launches.with(index, |function, dimensions, params| {
        let (groups, size) = (dimensions.groups, dimensions.size);
        let (function, shared_bytes) = (function.handle, dimensions.shared_bytes);
        match driver.vendor {
            Vendor::Amd => {
                let node = HipKernelNode {
                    size,
                    extra: null_mut(),
                    function,
                    groups,
                    params,
                    shared_bytes,
                };
                call((&raw const node).cast())
            }
            Vendor::Nvidia => {
                let node = CudaKernelNode {
                    function,
                    groups_x: groups[0],
                    groups_y: groups[1],
                    groups_z: groups[2],
                    size_x: size[0],
                    size_y: size[1],
                    size_z: size[2],
                    shared_bytes,
                    params,
                    ..Default::default()
                };
                call((&raw const node).cast())
            }
        }
    })
}
