// What the instructions of PTX work on.
#pragma once

#include <bit>
#include <cstring>
#include <type_traits>

#include "fault.h"
#include "ptx.h"

namespace standin::ptx {

constexpr Lanes allLanes = ~0u;

#define EACH_LANE(i) for (unsigned i = 0; i < warpLanes; i++)
#define EACH_OF(i, lanes) for (unsigned i##s = (lanes), i; i = std::countr_zero(i##s), i##s != 0; i##s &= i##s - 1)

// A block's shared memory. It faults if two threads touch a word between barriers, unless both only read.
namespace shared {

// everyone stands for a thread when several see what is read.
constexpr unsigned everyone = maxThreads;

// epoch counts barriers.
extern uint32_t epoch;

// A read that runs in the background gives the epoch in which it began.
const char* read(uint32_t address, unsigned size, unsigned thread, uint32_t since = epoch);
char* write(uint32_t address, unsigned size, unsigned thread);

// Gives the next block this much memory, full of NaNs.
void begin(size_t size);

}  // namespace shared

// Work that a lane has started, and that is not done until it waits for the group.
template <class Work>
struct Background {
  struct Item {
    Work work;
    unsigned lane, group;
  };
  std::vector<Item> pending;
  unsigned committed[warpLanes];

  void start(unsigned lane, Work work) { pending.push_back({work, lane, committed[lane]}); }

  void commit(Lanes lanes) { EACH_OF(i, lanes) committed[i]++; }

  // Finishes all but the last few groups.
  template <class Finish>
  void wait(Lanes lanes, unsigned groups, Finish finish) {
    std::erase_if(pending, [&](const Item& item) {
      const bool due = lanes >> item.lane & 1 && item.group + groups < committed[item.lane];
      return due && (finish(item.lane, item.work), true);
    });
  }
};

struct Copy {
  uint32_t to;
  const void* from;
  unsigned bytes;
};

// A product of a warpgroup reads the matrices that these describe.
struct Product {
  uint64_t descriptors[2];
  bool transposed[2];
  uint32_t epoch;
};

// Lanes that have parted take paths of their own, until they are at one instruction again.
struct Path {
  unsigned next;
  Lanes lanes;
};

// A Cell is how a lane of a register holds a T.
template <class T>
using Cell = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

struct Warp {
  const Launch* launch;
  unsigned firstThread;
  Lanes lanes;
  char* frame;
  std::vector<Path> paths;
  std::vector<char> local;
  Background<Copy> copies;
  Background<Product> products;
  bool wroteSinceFence, registersFenced;

  template <class T>
  Cell<T>* row(const Operand& o) const {
    return reinterpret_cast<Cell<T>*>(frame + (sizeof(T) == 8 ? o.wideAt : o.narrowAt));
  }

  template <class T>
  T get(const Operand& o, unsigned lane) const {
    if constexpr (std::is_same_v<T, float>) return std::bit_cast<float>(row<T>(o)[lane]);
    else return T(row<T>(o)[lane]);
  }

  // Returns a lane of an operand of either width.
  uint64_t bits(const Operand& o, unsigned lane) const { return o.wide ? get<uint64_t>(o, lane) : get<uint32_t>(o, lane); }

  template <class C>
  void set(const Operand& o, const C (&values)[warpLanes], Lanes active) const {
    C* to = row<C>(o);
    if (active == allLanes) std::memcpy(to, values, sizeof values);
    else EACH_LANE(i) to[i] ^= (to[i] ^ values[i]) & -C(active >> i & 1);
  }
};

inline void requireAligned(uint64_t address, unsigned size) {
  if (address & (size - 1)) trap("an access was misaligned");
}

// An opcode has a row for each set of operands that it takes.
using Opcodes = std::multimap<std::string, Opcode>;
const Opcodes& opcodes();

void addArithmetic(Opcodes&);
void addTransfers(Opcodes&);
void addTensorCores(Opcodes&);

}  // namespace standin::ptx
