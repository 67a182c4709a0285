// A stand-in for libcuda.so.1, for tests only. It is built against the real
// cuda.h, so its symbols and signatures are the driver's.
//
// It is stricter than the driver. Work waits until something waits for it, every
// call checks the thread's context against its handles, and freeing waits for
// nothing. Misuse is printed and counted. Tests steer it through standinSet,
// standinGet and standinFail.
#include <cuda.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <stdexcept>
#include <string>

#include "halves.h"
#include "memory.h"

using namespace standin;

struct CUctx_st {
  int references;
  CUresult lost;
  size_t used;
  std::set<CUcontext> peers;
};

struct CUstream_st {
  std::deque<std::function<CUresult()>> work;
  uint64_t done = 0;
};

struct CUevent_st {
  bool timed, sleeps;
  CUstream stream = nullptr;  // while a record is pending
  uint64_t position = 0;
  std::chrono::steady_clock::time_point time = {};
};

namespace {

enum class Kind { stream, event, module, function, graph, graphExec, library, local, pinned, managed };

struct Object {
  Kind kind;
  CUcontext context;
  size_t size;
};

const std::map<std::string, long, std::less<>> defaultSettings = {
    {"version", 12090}, {"devices", 2}, {"capability", 90}, {"memory", 8L << 30},
    {"peers", 1},       {"managed", 1}, {"brokenShuffles", 0}, {"skippedKernels", 0},
    {"shared", 227 << 10}, {"wrongHalves", 0}, {"tf32", 0}};

std::mutex mutex;
auto settings = defaultSettings;
std::map<std::string, long, std::less<>> counters;
std::map<std::string, CUresult, std::less<>> failures;
std::map<uintptr_t, Object> objects;
bool initialised;
CUctx_st contexts[2];
thread_local CUcontext current;

void require(bool ok, CUresult result, const char* rule) {
  if (ok) return;
  std::fprintf(stderr, "stand-in: misuse: %s\n", rule);
  counters["misuses"]++;
  throw result;
}

// Runs the body of a call, which throws its failure.
template <class Body>
CUresult call(const char* name, Body body) {
  std::lock_guard lock(mutex);
  if (auto failure = failures.find(name); failure != failures.end()) return failure->second;
  try {
    body();
  } catch (CUresult result) {
    return result;
  }
  return CUDA_SUCCESS;
}

template <class Body>
CUresult inContext(const char* name, Body body) {
  return call(name, [&] {
    require(current && current->references > 0, CUDA_ERROR_INVALID_CONTEXT, "no context is current on the calling thread");
    if (current->lost) throw current->lost;
    body();
  });
}

CUcontext contextOf(CUdevice device) {
  require(initialised, CUDA_ERROR_NOT_INITIALIZED, "cuInit was not called");
  require(device >= 0 && device < settings["devices"], CUDA_ERROR_INVALID_DEVICE, "no such device");
  return &contexts[device];
}

template <class T>
T* adopt(T* handle, Kind kind, size_t size = 0) {
  objects[reinterpret_cast<uintptr_t>(handle)] = {kind, current, size};
  return handle;
}

template <class T>
T& use(T* handle, Kind kind) {
  auto found = objects.find(reinterpret_cast<uintptr_t>(handle));
  require(found != objects.end() && found->second.kind == kind, CUDA_ERROR_INVALID_HANDLE, "a handle is stale or of the wrong kind");
  require(found->second.context == current, CUDA_ERROR_INVALID_HANDLE, "a handle belongs to another context");
  return *handle;
}

void forget(const void* handle) { objects.erase(reinterpret_cast<uintptr_t>(handle)); }

// Returns the allocation that holds a range, or null.
const Object* holder(CUdeviceptr address, size_t size) {
  auto found = objects.upper_bound(address);
  if (found == objects.begin()) return nullptr;
  --found;
  return address + size <= found->first + found->second.size ? &found->second : nullptr;
}

char* reach(CUdeviceptr address, size_t size) {
  const Object* o = holder(address, size);
  require(o, CUDA_ERROR_INVALID_VALUE, "a range is not inside one live allocation");
  require(o->kind != Kind::local || o->context == current || current->peers.count(o->context), CUDA_ERROR_INVALID_VALUE,
          "peer access is not enabled");
  return reinterpret_cast<char*>(address);
}

void* allocate(size_t size, Kind kind) {
  require(size > 0, CUDA_ERROR_INVALID_VALUE, "an allocation is empty");
  const size_t total = settings["memory"], used = kind == Kind::local ? current->used : 0;
  void* memory = size <= total && used <= total - size ? mapGuarded(size) : nullptr;
  if (!memory) throw CUDA_ERROR_OUT_OF_MEMORY;
  if (kind == Kind::local) current->used += size;
  return adopt(memory, kind, size);
}

void release(void* memory, bool pinned) {
  const auto found = objects.find(reinterpret_cast<uintptr_t>(memory));
  require(found != objects.end() && found->second.size > 0 && (found->second.kind == Kind::pinned) == pinned,
          CUDA_ERROR_INVALID_VALUE, "a free does not match an allocation");
  const Object o = found->second;
  require(o.context == current, CUDA_ERROR_INVALID_CONTEXT, "memory is freed in another context");
  objects.erase(found);
  if (o.kind == Kind::local) current->used -= o.size;
  require(unmapGuarded(memory, o.size), CUDA_ERROR_ILLEGAL_ADDRESS, "something wrote just outside an allocation");
}

// Does a stream's work up to an event.
void reachEvent(CUevent_st& event) {
  for (CUstream s = event.stream; s && s->done < event.position; s->done++) {
    const auto work = std::move(s->work.front());
    s->work.pop_front();
    if ((current->lost = work())) throw current->lost;
  }
}

#define RESULT(name, text) {name, {#name, text}}
const std::map<CUresult, std::pair<const char*, const char*>> results = {
    RESULT(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
    RESULT(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    RESULT(CUDA_ERROR_NO_DEVICE, "no device"),
    RESULT(CUDA_ERROR_INVALID_CONTEXT, "invalid context"),
    RESULT(CUDA_ERROR_INVALID_HANDLE, "invalid handle"),
    RESULT(CUDA_ERROR_INVALID_PTX, "the PTX did not compile"),
    RESULT(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "unsupported PTX version"),
    RESULT(CUDA_ERROR_NOT_FOUND, "symbol not found"),
    RESULT(CUDA_ERROR_ILLEGAL_ADDRESS, "illegal memory access"),
    RESULT(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "driver mismatch")};

}  // namespace

extern "C" {

// Restores the default settings, and clears the failures and counters.
void standinReset() {
  std::lock_guard lock(mutex);
  settings = defaultSettings;
  failures.clear();
  counters.clear();
}

void standinSet(const char* setting, long value) {
  std::lock_guard lock(mutex);
  settings.at(setting) = value;
}

// Returns "contexts", "misuses", "leaks", "launches", "modules" or "peerCopies".
long standinGet(const char* counter) {
  std::lock_guard lock(mutex);
  return std::strcmp(counter, "contexts") == 0 ? contexts[0].references + contexts[1].references : counters[counter];
}

// Makes a function, named by its symbol, return a result until standinReset.
void standinFail(const char* function, CUresult result) {
  std::lock_guard lock(mutex);
  failures[function] = result;
}

}  // extern "C"

CUresult cuGetErrorName(CUresult result, const char** name) {
  *name = results.count(result) ? results.at(result).first : nullptr;
  return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult result, const char** text) {
  *text = results.count(result) ? results.at(result).second : nullptr;
  return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDriverGetVersion(int* version) {
  return call(__func__, [&] { *version = settings["version"]; });
}

CUresult cuInit(unsigned flags) {
  return call(__func__, [&] {
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "cuInit takes no flags");
    if (settings["devices"] == 0) throw CUDA_ERROR_NO_DEVICE;
    initialised = true;
  });
}

CUresult cuDeviceGetCount(int* count) {
  return call(__func__, [&] { contextOf(0), *count = settings["devices"]; });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return call(__func__, [&] { contextOf(ordinal), *device = ordinal; });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return call(__func__, [&] { contextOf(device), std::snprintf(name, length, "weft stand-in %d (not a GPU)", device); });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return call(__func__, [&] {
    contextOf(device);
    const std::map<CUdevice_attribute, long> values = {
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 1024},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 1024},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 64},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, INT32_MAX},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 65535},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 65535},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, settings["shared"]},
        {CU_DEVICE_ATTRIBUTE_INTEGRATED, 0},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, settings["capability"] / 10},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, settings["capability"] % 10},
        {CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, settings["managed"]}};
    require(values.count(attribute), CUDA_ERROR_INVALID_VALUE, "the stand-in does not have that attribute");
    *value = values.at(attribute);
  });
}

CUresult cuDeviceCanAccessPeer(int* able, CUdevice device, CUdevice peer) {
  return call(__func__, [&] { *able = contextOf(device) != contextOf(peer) && settings["peers"]; });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return call(__func__, [&] { (*context = contextOf(device))->references++; });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return call(__func__, [&] {
    CUcontext context = contextOf(device);
    require(context->references > 0, CUDA_ERROR_INVALID_CONTEXT, "a context was released too often");
    if (--context->references > 0) return;
    for (auto o = objects.begin(); o != objects.end();) {
      if (o->second.context != context) {
        ++o;
        continue;
      }
      counters["leaks"] += !context->lost;
      if (o->second.size > 0) unmapGuarded(reinterpret_cast<void*>(o->first), o->second.size);
      o = objects.erase(o);
    }
    *context = {};
    for (CUctx_st& other : contexts) other.peers.erase(context);
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return call(__func__, [&] {
    const bool known = context == &contexts[0] || context == &contexts[1];
    require(!context || (known && context->references > 0), CUDA_ERROR_INVALID_CONTEXT, "no such context");
    current = context;
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  return inContext(__func__, [&] {
    require(flags == 0 && peer != current && peer->references > 0 && settings["peers"], CUDA_ERROR_INVALID_VALUE, "not a peer");
    if (!current->peers.insert(peer).second) throw CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
  });
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return inContext(__func__, [&] {
    *total = settings["memory"];
    *free = *total - current->used;
  });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  return inContext(__func__, [&] { *address = reinterpret_cast<CUdeviceptr>(allocate(size, Kind::local)); });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t size, unsigned flags) {
  return inContext(__func__, [&] {
    require(flags == CU_MEM_ATTACH_GLOBAL && settings["managed"], CUDA_ERROR_INVALID_VALUE, "managed memory would fault on this device");
    *address = reinterpret_cast<CUdeviceptr>(allocate(size, Kind::managed));
  });
}

CUresult cuMemHostAlloc(void** memory, size_t size, unsigned flags) {
  return inContext(__func__, [&] {
    require(flags == (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP), CUDA_ERROR_INVALID_VALUE, "pinned memory must reach every device");
    *memory = allocate(size, Kind::pinned);
  });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* memory, unsigned) {
  return inContext(__func__, [&] { *address = reinterpret_cast<CUdeviceptr>(&use(static_cast<char*>(memory), Kind::pinned)); });
}

CUresult cuMemFree(CUdeviceptr address) {
  return inContext(__func__, [&] { release(reinterpret_cast<void*>(address), false); });
}

CUresult cuMemFreeHost(void* memory) {
  return inContext(__func__, [&] { release(memory, true); });
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t size, CUstream stream) {
  return inContext(__func__, [&] {
    reach(dst, size), reach(src, size);
    require(dst + size <= src || src + size <= dst, CUDA_ERROR_INVALID_VALUE, "a copy overlaps itself");
    counters["peerCopies"] += holder(src, size)->context != current;
    // The ranges are checked again when the copy runs, in case they were freed.
    use(stream, Kind::stream).work.push_back([=] { return std::memcpy(reach(dst, size), reach(src, size), size), CUDA_SUCCESS; });
  });
}

CUresult cuMemsetD32Async(CUdeviceptr dst, unsigned value, size_t count, CUstream stream) {
  return inContext(__func__, [&] {
    reach(dst, 4 * count);
    require(dst % 4 == 0, CUDA_ERROR_INVALID_VALUE, "a fill is misaligned");
    use(stream, Kind::stream).work.push_back([=] {
      return std::fill_n(reinterpret_cast<unsigned*>(reach(dst, 4 * count)), count, value), CUDA_SUCCESS;
    });
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  return inContext(__func__, [&] { *stream = adopt(new CUstream_st, Kind::stream); });
}

CUresult cuStreamDestroy(CUstream stream) {
  return inContext(__func__, [&] {
    require(use(stream, Kind::stream).work.empty(), CUDA_ERROR_INVALID_VALUE, "a stream is destroyed with work queued");
    forget(stream);
    delete stream;
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return inContext(__func__, [&] { *event = adopt(new CUevent_st{!(flags & CU_EVENT_DISABLE_TIMING), bool(flags & CU_EVENT_BLOCKING_SYNC)}, Kind::event); });
}

CUresult cuEventDestroy(CUevent event) {
  return inContext(__func__, [&] {
    require(!use(event, Kind::event).stream, CUDA_ERROR_INVALID_VALUE, "an event is destroyed before it is reached");
    forget(event);
    delete event;
  });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return inContext(__func__, [&] {
    const uint64_t position = use(stream, Kind::stream).done + stream->work.size() + 1;
    use(event, Kind::event).stream = stream;
    event->position = position;
    stream->work.push_back([=] {
      if (event->stream == stream && event->position == position) {  // otherwise it was recorded again
        event->stream = nullptr;
        event->time = std::chrono::steady_clock::now();
      }
      return CUDA_SUCCESS;
    });
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return inContext(__func__, [&] {
    require(use(event, Kind::event).sleeps, CUDA_ERROR_INVALID_VALUE, "a wait would keep a core busy");
    reachEvent(*event);
  });
}

// A query finds pending work unfinished, and then does it, so that polling ends.
CUresult cuEventQuery(CUevent event) {
  return inContext(__func__, [&] {
    if (!use(event, Kind::event).stream) return;
    reachEvent(*event);
    throw CUDA_ERROR_NOT_READY;
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return inContext(__func__, [&] {
    for (CUevent e : {start, end}) {
      require(use(e, Kind::event).timed && e->position > 0, CUDA_ERROR_INVALID_HANDLE, "an event has no time");
      require(!e->stream, CUDA_ERROR_NOT_READY, "an event's time is read before it is reached");
    }
    *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count();
  });
}

#include "cublaslt.h"
#include "graphs.h"
#include "modules.h"
