// What the Go driver in backend/internal/msltest calls to run MSL on the fibers.
// That driver makes one call at a time.
#include "fibers.h"
#include "memory.h"

using namespace standin;

extern "C" {

void* standinAlloc(size_t size) { return mapGuarded(size); }

int standinFree(void* memory, size_t size) { return unmapGuarded(memory, size); }

const Kernel* standinLoad(const char* name) { return load(name); }

// Returns null or the reason that the kernel faulted.
const char* standinRun(const Kernel* kernel, unsigned gridX, unsigned gridY, unsigned threads, const void* params, size_t size) {
  if (size != kernel->paramBytes) return "its parameter block has the wrong size";
  return run(*kernel, {gridX, gridY, 1}, {threads, 1, 1}, params);
}

}  // extern "C"
