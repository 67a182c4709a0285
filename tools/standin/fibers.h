// Runs an MSL kernel on the host, with one fiber for each GPU thread.
// Kernels include this file, so it includes nothing that is slow to compile.
#pragma once

namespace standin {

constexpr unsigned warpLanes = 32;
constexpr unsigned maxThreads = 1024;

struct Dim3 {
  unsigned x, y, z;
};

// Where the running fiber is. One kernel runs at a time in a process.
struct Place {
  Dim3 thread, block, blockSize, gridSize;
  unsigned lane, warp;
};
extern Place place;

// Waits for every thread of the block.
void barrier();

// Waits for every lane of the warp, and returns the bits that lane `from` offered.
unsigned long exchange(unsigned long bits, unsigned from);

template <class T>
T shuffle(T value, unsigned from) {
  unsigned long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  bits = exchange(bits, from);
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

struct Kernel {
  void (*thread)(const void* params);
  unsigned long paramBytes;
  // Shared memory, which is filled with NaNs before each block.
  char *sharedStart, *sharedEnd;
};

// Runs a grid, and returns null or the reason that the kernel faulted.
const char* run(const Kernel& kernel, Dim3 grid, Dim3 block, const void* params);

// Loads the built-in kernel metal/NAME.so from beside this library, or returns null.
const Kernel* load(const char* name);

}  // namespace standin

// Variables in shared memory are gathered in one section of the kernel's library.
#define STANDIN_SHARED static __attribute__((section("standin_shared")))
extern "C" __attribute__((weak, visibility("hidden"))) char __start_standin_shared[], __stop_standin_shared[];

// Exports the function that runs one thread, for load.
#define STANDIN_EXPORT(thread, paramBytes)                                                 \
  extern "C" __attribute__((visibility("default"))) const standin::Kernel standinKernel = { \
      thread, paramBytes, __start_standin_shared, __stop_standin_shared};
