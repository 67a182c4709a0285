// Modules and launches. This is part of libcuda.cc, which includes it.
#include "ptx.h"

struct CUfunc_st {
  std::string name;
  ptx::Entry* entry;
  size_t sharedLimit = 48 << 10;
};

struct CUmod_st {
  std::map<std::string, CUfunc_st> functions;
};

namespace {

CUresult runKernel(const CUfunc_st& f, ptx::Launch launch) {
  if (settings["skippedKernels"]) return CUDA_SUCCESS;
  launch.brokenShuffles = settings["brokenShuffles"], launch.wrongHalves = settings["wrongHalves"];
  const std::string fault = ptx::run(launch);
  if (fault.empty()) return CUDA_SUCCESS;
  std::fprintf(stderr, "stand-in: the kernel %s faulted at %s\n", f.name.c_str(), fault.c_str());
  return CUDA_ERROR_ILLEGAL_ADDRESS;
}

// Reads a module once, since tests open the devices many times.
ptx::Module& compile(const std::string& text) {
  static std::map<std::string, ptx::Module> modules;
  const auto known = modules.find(text);
  return known != modules.end() ? known->second : modules.emplace(text, ptx::parse(text)).first->second;
}

// Returns the parameter block that cuLaunchKernel's `extra` describes.
std::string parameters(void** extra) {
  const char* data = "";
  size_t size = 0;
  for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) data = static_cast<char*>(extra[1]);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) size = *static_cast<size_t*>(extra[1]);
  }
  return {data, size};
}

}  // namespace

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count, CUjit_option* options, void** values) {
  return inContext(__func__, [&] {
    std::map<CUjit_option, void*> given;
    for (unsigned i = 0; i < count; i++) given[options[i]] = values[i];
    ptx::Module* parsed;
    try {
      parsed = &compile(static_cast<const char*>(image));
    } catch (const std::exception& e) {
      const auto size = reinterpret_cast<size_t>(given[CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES]);
      std::snprintf(static_cast<char*>(given[CU_JIT_ERROR_LOG_BUFFER]), size, "%s", e.what());
      throw CUDA_ERROR_INVALID_PTX;
    }
    // CUDA 12.N brought ISA 8.N, near enough.
    if (parsed->version > (settings["version"] / 1000 - 4) * 10 + settings["version"] % 1000 / 10) throw CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    const long target = std::atol(parsed->target.c_str() + std::strlen("sm_"));
    require(target <= settings["capability"], CUDA_ERROR_INVALID_PTX, "the PTX is for a later GPU");
    require(!parsed->target.ends_with('a') || target == settings["capability"], CUDA_ERROR_INVALID_PTX, "the PTX is for another GPU alone");
    auto m = std::make_unique<CUmod_st>();
    for (auto& [name, entry] : parsed->entries) m->functions[name] = {name, &entry};
    counters["modules"]++;
    *module = adopt(m.release(), Kind::module);
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return inContext(__func__, [&] {
    for (auto& [name, function] : use(module, Kind::module).functions) forget(&function);
    forget(module);
    delete module;
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return inContext(__func__, [&] {
    auto& functions = use(module, Kind::module).functions;
    if (!functions.count(name)) throw CUDA_ERROR_NOT_FOUND;
    *function = adopt(&functions[name], Kind::function);
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return inContext(__func__, [&] {
    use(function, Kind::function);
    require(attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, CUDA_ERROR_INVALID_VALUE, "the stand-in does not have that attribute");
    *value = ptx::maxThreads;
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return inContext(__func__, [&] {
    require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CUDA_ERROR_INVALID_VALUE, "the stand-in does not have that attribute");
    require(value <= settings["shared"], CUDA_ERROR_INVALID_VALUE, "the device does not have so much shared memory");
    use(function, Kind::function).sharedLimit = value;
  });
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* size) {
  return inContext(__func__, [&] {
    const auto& params = use(function, Kind::function).entry->params;
    if (index >= params.size()) throw CUDA_ERROR_INVALID_VALUE;
    *offset = params[index].offset;
    *size = params[index].size;
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX, unsigned blockY,
                        unsigned blockZ, unsigned sharedBytes, CUstream stream, void** kernelParams, void** extra) {
  return inContext(__func__, [&] {
    const std::string params = parameters(extra);
    const uint64_t threads = uint64_t{blockX} * blockY * blockZ;
    require(gridX - 1 < INT32_MAX && gridY - 1 < 65535 && gridZ - 1 < 65535 && threads - 1 < ptx::maxThreads && blockZ <= 64,
            CUDA_ERROR_INVALID_VALUE, "a grid or block is out of range");
    require(!kernelParams, CUDA_ERROR_INVALID_VALUE, "the stand-in takes only `extra`");
    const CUfunc_st& f = use(function, Kind::function);
    require(params.size() == f.entry->paramBytes, CUDA_ERROR_INVALID_VALUE, "a parameter block has the wrong size");
    require(!f.entry->threads || threads == f.entry->threads, CUDA_ERROR_INVALID_VALUE, "a block is not of the size that the kernel was compiled for");
    require(sharedBytes <= f.sharedLimit, CUDA_ERROR_INVALID_VALUE, "a launch has more shared memory than was allowed for");
    counters["launches"]++;
    const ptx::Launch launch = {f.entry, {gridX, gridY, gridZ}, {blockX, blockY, blockZ}, sharedBytes, params, false, false};
    use(stream, Kind::stream).work.push_back([=] { return runKernel(*function, launch); });
  });
}
