// The scheduler. A warp runs alone until its next barrier.
#include "warp.h"

#include <algorithm>

#include "memory.h"

namespace standin::ptx {

namespace shared {
namespace {

constexpr size_t mostBytes = 256 << 10;

// The epoch of a word's last write and last read, and the thread of each.
struct Word {
  uint32_t written, read;
  uint16_t writer, reader;
};

alignas(16) char memory[mostBytes];
Word words[mostBytes / 4];
size_t end;

Word* find(uint32_t address, unsigned size) {
  requireAligned(address, size);
  if (address < sharedStart || address + size_t{size} > end) trap("it touched shared memory that the block does not have");
  return &words[address / 4];
}

}  // namespace

uint32_t epoch = 1;

const char* read(uint32_t address, unsigned size, unsigned thread, uint32_t since) {
  for (Word *w = find(address, size), *last = w + (size + 3) / 4; w < last; w++) {
    if (w->written >= since && w->writer != thread) trap("a read of shared memory races with another thread's write");
    w->reader = w->read == epoch && w->reader != thread ? everyone : thread;
    w->read = epoch;
  }
  return memory + address;
}

char* write(uint32_t address, unsigned size, unsigned thread) {
  for (Word *w = find(address, size), *last = w + (size + 3) / 4; w < last; w++) {
    if (w->written == epoch && w->writer != thread) trap("a write to shared memory races with another thread's write");
    if (w->read == epoch && w->reader != thread) trap("a write to shared memory races with another thread's read");
    w->written = epoch, w->writer = thread;
  }
  return memory + address;
}

void begin(size_t size) {
  end = std::min(sharedStart + size, mostBytes);
  std::fill(memory + sharedStart, memory + end, poison);
  epoch++;
}

}  // namespace shared

namespace {

const Launch* launch;
const Instruction* running;
Warp warps[maxThreads / warpLanes];

Lanes where(const Warp& w, const Instruction& in) {
  const uint32_t* truths = w.row<uint32_t>(in.guard);
  Lanes lanes = 0;
  EACH_LANE(i) lanes |= (truths[i] & 1) << i;
  return in.negated ? ~lanes : lanes;
}

bool mustWait(const Warp& w, const Path& path) { return launch->entry->code[path.next].flow >= Flow::wholeWarp && path.lanes != w.lanes; }

void join(Warp& w, Path path) {
  if (path.lanes == 0) return;
  const auto at = std::ranges::lower_bound(w.paths, path.next, {}, &Path::next);
  if (at != w.paths.end() && at->next == path.next) at->lanes |= path.lanes;
  else w.paths.insert(at, path);
}

// Follows a path until it parts, ends, must wait or passes an instruction. It reports whether the warp reached a barrier.
bool follow(Warp& w, Path path, unsigned limit) {
  const Instruction* code = launch->entry->code.data();
  while (path.next < limit) {
    const Instruction& in = *(running = &code[path.next]);
    if (in.flow >= Flow::wholeWarp && path.lanes != w.lanes) break;
    const Lanes active = in.guarded ? path.lanes & where(w, in) : path.lanes;
    path.next++;
    if (active == 0) continue;
    if (in.flow == Flow::plain) {
      in.step(w, in, active);
    } else if (in.flow >= Flow::wholeWarp && active != w.lanes) {
      trap("an instruction for a whole warp is guarded in some lanes");
    } else if (in.flow == Flow::wholeWarp) {
      in.step(w, in, active);
    } else if (in.flow == Flow::barrier) {
      join(w, path);
      return true;
    } else if (in.flow == Flow::branch && active == path.lanes) {
      path.next = in.target;
    } else {
      if (in.flow == Flow::branch) join(w, {in.target, active});
      path.lanes &= ~active;
      break;
    }
  }
  join(w, path);
  return false;
}

// Runs a warp to a barrier, and returns where that is, or zero if it has ended. The earliest path goes first, so that paths meet again.
unsigned resume(Warp& w) {
  while (!w.paths.empty()) {
    auto first = std::ranges::find_if_not(w.paths, [&](const Path& path) { return mustWait(w, path); });
    if (first == w.paths.end()) trap("only some lanes of a warp reached a barrier or a shuffle");
    const Path path = *first;
    first = w.paths.erase(first);
    if (follow(w, path, first == w.paths.end() ? ~0u : first->next)) return w.paths[0].next;
  }
  if (!w.products.pending.empty()) trap("it ended without waiting for a product");
  return 0;
}

void setSpecial(Warp& w, unsigned special, unsigned value) { std::fill_n(reinterpret_cast<uint32_t*>(w.frame) + special * warpLanes, warpLanes, value); }

void prepare(Warp& w, unsigned index, unsigned threads) {
  Entry& entry = *launch->entry;
  if (entry.frames.size() == index) entry.frames.push_back(entry.frame);
  w.launch = launch, w.frame = entry.frames[index].data(), w.firstThread = index * warpLanes;
  w.lanes = allLanes >> (warpLanes - std::min(warpLanes, threads - w.firstThread));
  w.local.assign(entry.localBytes * warpLanes, poison);
  for (unsigned axis = 0, apart = 1; axis < 3; apart *= launch->block[axis++]) {
    EACH_LANE(i) reinterpret_cast<uint32_t*>(w.frame)[axis * warpLanes + i] = (w.firstThread + i) / apart % launch->block[axis];
    setSpecial(w, 6 + axis, launch->block[axis]);
    setSpecial(w, 9 + axis, launch->grid[axis]);
  }
}

void runBlock(uint64_t block, unsigned count) {
  shared::begin(launch->entry->sharedBytes + launch->dynamicSharedBytes);
  for (unsigned axis = 0; axis < 3; block /= launch->grid[axis++]) {
    for (unsigned i = 0; i < count; i++) setSpecial(warps[i], 3 + axis, block % launch->grid[axis]);
  }
  for (Warp* w = warps; w < warps + count; w++) {
    w->paths = {{0, w->lanes}};
    w->copies.pending.clear(), w->products.pending.clear();
    w->wroteSinceFence = w->registersFenced = false;
  }
  for (unsigned barrier = 1; barrier != 0; shared::epoch++) {
    barrier = resume(warps[0]);
    for (unsigned i = 1; i < count; i++) {
      if (resume(warps[i]) != barrier) trap("only some warps of a block reached a barrier");
    }
  }
}

// Alternate launches run their blocks backwards, so that a dependence between blocks changes a result.
void runGrid() {
  static bool backwards;
  backwards = !backwards;
  const unsigned threads = launch->block[0] * launch->block[1] * launch->block[2], count = (threads + warpLanes - 1) / warpLanes;
  for (unsigned i = 0; i < count; i++) prepare(warps[i], i, threads);
  const uint64_t blocks = uint64_t{launch->grid[0]} * launch->grid[1] * launch->grid[2];
  for (uint64_t i = 0; i < blocks; i++) runBlock(backwards ? blocks - 1 - i : i, count);
}

}  // namespace

const Opcodes& opcodes() {
  static const Opcodes all = [] {
    Opcodes table = {{"bra", {nullptr, "", Flow::branch}},
                     {"bra.uni", {nullptr, "", Flow::branch}},
                     {"ret", {nullptr, "", Flow::exit}},
                     {"bar.sync", {nullptr, "n", Flow::barrier}},
                     {"trap", {[](Warp&, const Instruction&, Lanes) { trap("it ran a trap instruction"); }, ""}}};
    addArithmetic(table), addTransfers(table), addTensorCores(table);
    return table;
  }();
  return all;
}

std::string run(const Launch& l) {
  launch = &l;
  const char* fault = catching(runGrid);
  return fault ? "line " + std::to_string(running->line) + ": " + fault : "";
}

}  // namespace standin::ptx
