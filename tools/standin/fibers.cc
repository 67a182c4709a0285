// The scheduler. A warp runs alone for as long as it can, and alternate blocks
// run their warps and lanes backwards, so that a missing barrier changes a result.
#include "fibers.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <string>

#include "fault.h"
#include "memory.h"

// Saves the registers that a call preserves on this stack, stores its top in
// *from, and resumes the stack `to`. swapcontext makes a system call, and is far slower.
extern "C" void standinSwitch(void** from, void* to);
constexpr int savedRegisters = 6;
asm(R"(
  .text
  .hidden standinSwitch
  .globl standinSwitch
standinSwitch:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
)");

namespace standin {

Place place;

namespace {

constexpr size_t stackBytes = 128 << 10;

enum class State { atExchange, atBarrier, finished };

struct Fiber {
  void* stack;
  void* top;
  Dim3 thread;
  State state;
  // A lane may make its next offer before another has read this one, so there are two.
  unsigned long offers[2];
  unsigned exchanges;
};

Fiber fibers[maxThreads];
Fiber* current;
void* scheduler;
const Kernel* runningKernel;
const void* runningParams;

void yield(State state) {
  current->state = state;
  standinSwitch(&current->top, scheduler);
}

// A fiber serves one thread of each block in turn.
[[noreturn]] void fiberMain() {
  for (;;) {
    runningKernel->thread(runningParams);
    yield(State::finished);
  }
}

void resetFiber(unsigned index, Dim3 block) {
  Fiber& f = fibers[index];
  if (!f.stack) f.stack = mapGuarded(stackBytes);
  // Stacks start at different offsets in a page, or they would share a few cache sets.
  void** top = reinterpret_cast<void**>(static_cast<char*>(f.stack) + stackBytes - index % 64 * 192);
  *--top = nullptr;  // where a caller's return address would be
  *--top = reinterpret_cast<void*>(fiberMain);
  f.top = top - savedRegisters;
  f.thread = {index % block.x, index / block.x % block.y, index / block.x / block.y};
}

// Runs a warp until its lanes reach a barrier or finish.
State runWarp(unsigned warp, unsigned lanes, bool backwards) {
  Fiber* first = &fibers[warp * warpLanes];
  place.warp = warp;
  for (;;) {
    for (unsigned i = 0; i < lanes; i++) {
      place.lane = backwards ? lanes - 1 - i : i;
      current = first + place.lane;
      place.thread = current->thread;
      standinSwitch(&scheduler, current->top);
    }
    for (unsigned i = 1; i < lanes; i++) {
      if (first[i].state != first->state) trap("only some lanes of a warp reached a barrier or a shuffle");
    }
    if (first->state != State::atExchange) return first->state;
  }
}

void runBlock(unsigned threads, bool backwards) {
  std::fill(runningKernel->sharedStart, runningKernel->sharedEnd, poison);
  const unsigned warps = (threads + warpLanes - 1) / warpLanes;
  for (unsigned finished = 0; finished < warps;) {
    if (finished > 0) trap("only some warps of a block reached a barrier");
    for (unsigned i = 0; i < warps; i++) {
      const unsigned warp = backwards ? warps - 1 - i : i;
      finished += runWarp(warp, std::min(warpLanes, threads - warp * warpLanes), backwards) == State::finished;
    }
  }
}

void runGrid() {
  static unsigned blocksRun;
  const Dim3 &grid = place.gridSize, &size = place.blockSize;
  Dim3& b = place.block;
  for (b.z = 0; b.z < grid.z; b.z++) {
    for (b.y = 0; b.y < grid.y; b.y++) {
      for (b.x = 0; b.x < grid.x; b.x++) runBlock(size.x * size.y * size.z, blocksRun++ % 2);
    }
  }
}

}  // namespace

void barrier() { yield(State::atBarrier); }

unsigned long exchange(unsigned long bits, unsigned from) {
  const unsigned turn = current->exchanges++ % 2;
  current->offers[turn] = bits;
  yield(State::atExchange);
  return fibers[place.warp * warpLanes + from % warpLanes].offers[turn];
}

const char* run(const Kernel& kernel, Dim3 grid, Dim3 block, const void* params) {
  const unsigned threads = block.x * block.y * block.z;
  for (unsigned i = 0; i < threads; i++) {
    resetFiber(i, block);
    fibers[i].exchanges = 0;
  }
  runningKernel = &kernel;
  runningParams = params;
  place.gridSize = grid;
  place.blockSize = block;
  return catching(runGrid);
}

const Kernel* load(const char* name) {
  Dl_info self;
  dladdr(&place, &self);
  std::string path = self.dli_fname;
  path = path.substr(0, path.rfind('/') + 1) + "metal/" + name + ".so";
  void* library = dlopen(path.c_str(), RTLD_NOW);
  if (!library) {
    std::fprintf(stderr, "stand-in: %s\n", dlerror());
    return nullptr;
  }
  return static_cast<const Kernel*>(dlsym(library, "standinKernel"));
}

}  // namespace standin
