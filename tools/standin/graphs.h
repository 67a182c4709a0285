// The stand-in's stream capture and graphs. libcuda.cc includes it.
//
// A capture takes whatever was queued on its stream while it lasted, so it serves
// every kind of work. It counts "graphs", "graphNodes" and "graphLaunches".

struct CUgraph_st {
  std::deque<std::function<CUresult()>> nodes;
};

struct CUgraphExec_st : CUgraph_st {
  CUevent_st last = {};  // the end of the latest launch
};

namespace {

// Each stream that is being captured, with the work that it had been given before.
std::map<CUstream, uint64_t> captures;

uint64_t given(CUstream stream) { return stream->done + stream->work.size(); }

}  // namespace

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return inContext(__func__, [&] {
    use(stream, Kind::stream);
    require(mode == CU_STREAM_CAPTURE_MODE_RELAXED, CUDA_ERROR_INVALID_VALUE, "only a relaxed capture may end on another thread");
    require(captures.emplace(stream, given(stream)).second, CUDA_ERROR_ILLEGAL_STATE, "a stream is already being captured");
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return inContext(__func__, [&] {
    *graph = nullptr;
    auto& work = use(stream, Kind::stream).work;
    require(captures.count(stream), CUDA_ERROR_ILLEGAL_STATE, "a stream is not being captured");
    const uint64_t start = captures.extract(stream).mapped();
    require(stream->done <= start, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "captured work was waited for");
    const auto first = work.begin() + (start - stream->done);
    *graph = adopt(new CUgraph_st{{first, work.end()}}, Kind::graph);
    work.erase(first, work.end());
    for (const auto& [handle, object] : objects) {
      const auto* event = reinterpret_cast<CUevent>(handle);
      require(object.kind != Kind::event || event->stream != stream || event->position <= start, CUDA_ERROR_CAPTURED_EVENT,
              "an event was recorded during a capture");
    }
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* exec, CUgraph graph, unsigned long long flags) {
  return inContext(__func__, [&] {
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the stand-in takes no flags for a graph");
    *exec = adopt(new CUgraphExec_st{use(graph, Kind::graph)}, Kind::graphExec);
    counters["graphs"]++;
    counters["graphNodes"] += graph->nodes.size();
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return inContext(__func__, [&] {
    forget(&use(graph, Kind::graph));
    delete graph;
  });
}

// A launch follows the stream's earlier work, and the graph's earlier launches.
CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream) {
  return inContext(__func__, [&] {
    auto& work = use(stream, Kind::stream).work;
    require(!captures.count(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a graph is launched during a capture");
    if (use(exec, Kind::graphExec).last.stream != stream) reachEvent(exec->last);
    work.insert(work.end(), exec->nodes.begin(), exec->nodes.end());
    exec->last.stream = stream;
    exec->last.position = given(stream) + 1;
    work.push_back([exec, stream, position = exec->last.position] {
      if (exec->last.stream == stream && exec->last.position == position) exec->last.stream = nullptr;
      return CUDA_SUCCESS;
    });
    counters["graphLaunches"]++;
  });
}

CUresult cuGraphExecDestroy(CUgraphExec exec) {
  return inContext(__func__, [&] {
    require(!use(exec, Kind::graphExec).last.stream, CUDA_ERROR_INVALID_VALUE, "a graph is destroyed while it is queued");
    forget(exec);
    delete exec;
  });
}
