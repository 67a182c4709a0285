// The instructions that move data: to and from memory, and between the lanes of a warp.
#include <algorithm>

#include "memory.h"
#include "warp.h"

namespace standin::ptx {
namespace {

enum class Space { global, shared, local, param };

// Returns the bytes that a lane's address names.
template <Space space, bool writes>
inline char* reach(Warp& w, uint64_t address, unsigned size, unsigned lane) {
  const auto within = [&](const char* start, size_t bytes) {
    if (uint32_t(address) + size_t{size} > bytes) trap("it touched memory outside its parameters or its local arrays");
    return const_cast<char*>(start) + uint32_t(address);
  };
  requireAligned(address, size);
  const size_t localBytes = w.launch->entry->localBytes;
  switch (space) {
    case Space::global: return reinterpret_cast<char*>(address);
    case Space::local: return within(w.local.data() + lane * localBytes, localBytes);
    case Space::param: return within(w.launch->params.data(), w.launch->params.size());
    case Space::shared: w.wroteSinceFence |= writes;
  }
  return writes ? shared::write(address, size, w.firstThread + lane) : const_cast<char*>(shared::read(address, size, w.firstThread + lane));
}

// Reports whether some lanes of a wide operand are all as one of them is.
bool isUniform(const Warp& w, const Operand& o, unsigned lane, Lanes lanes) {
  if (!o.wide) return false;
  const uint64_t* values = w.row<uint64_t>(o);
  uint64_t differences = 0;
  EACH_LANE(i) differences |= (values[i] ^ values[lane]) & -uint64_t{lanes >> i & 1};
  return differences == 0;
}

template <class C>
void broadcast(const Warp& w, const Operand& to, C value, Lanes lanes = allLanes) {
  C values[warpLanes];
  std::fill_n(values, warpLanes, value);
  w.set(to, values, lanes);
}

template <Space space, class T>
void load(Warp& w, const Instruction& in, Lanes active) {
  const unsigned count = in.operands.size() - 1;
  const Operand& address = in.operands[count];
  if (const unsigned first = std::countr_zero(active); space == Space::param && isUniform(w, address, first, active)) {
    const T* from = reinterpret_cast<T*>(reach<space, false>(w, w.bits(address, first) + in.offsets[0], count * sizeof(T), first));
    for (unsigned n = 0; n < count; n++) {
      if (const Operand& to = in.operands[n]; to.wide) broadcast<uint64_t>(w, to, from[n], active);
      else broadcast<uint32_t>(w, to, from[n], active);
    }
    return;
  }
  EACH_OF(i, active) {
    const T* from = reinterpret_cast<T*>(reach<space, false>(w, w.bits(address, i) + in.offsets[0], count * sizeof(T), i));
    for (unsigned n = 0; n < count; n++) {
      if (const Operand& to = in.operands[n]; to.wide) w.row<uint64_t>(to)[i] = from[n];
      else w.row<uint32_t>(to)[i] = from[n];
    }
  }
}

template <Space space, class T>
void store(Warp& w, const Instruction& in, Lanes active) {
  const unsigned count = in.operands.size() - 1;
  EACH_OF(i, active) {
    T* to = reinterpret_cast<T*>(reach<space, true>(w, w.bits(in.operands[0], i) + in.offsets[0], count * sizeof(T), i));
    for (unsigned n = 0; n < count; n++) to[n] = w.bits(in.operands[1 + n], i);
  }
}

template <Space space, class T>
void addAccess(Opcodes& t, const std::string& name, std::initializer_list<const char*> types) {
  for (const auto& [vector, count] : {std::pair{"", 1}, {".v2", 2}, {".v4", 4}}) {
    for (const char* type : types) {
      t.insert({"ld" + name + vector + type, {load<space, T>, std::string(count + 1, '*')}});
      if (space != Space::param) t.insert({"st" + name + vector + type, {store<space, T>, std::string(count + 1, '*')}});
    }
  }
}

template <Space space>
void addSpace(Opcodes& t, const std::string& name) {
  addAccess<space, uint8_t>(t, name, {".u8"}), addAccess<space, int8_t>(t, name, {".s8"}), addAccess<space, uint16_t>(t, name, {".u16"});
  addAccess<space, uint32_t>(t, name, {".u32", ".b32", ".f32"}), addAccess<space, int32_t>(t, name, {".s32"});
  addAccess<space, uint64_t>(t, name, {".u64", ".b64"});
}

// The destination of cp.async holds NaNs until its thread waits for the group.
void startCopy(Warp& w, const Instruction& in, Lanes active) {
  EACH_OF(i, active) {
    const uint32_t to = w.bits(in.operands[0], i) + in.offsets[0];
    const unsigned bytes = w.bits(in.operands.back(), i);
    if (w.bits(in.operands[2], i) != 16 || bytes > 16) trap("a copy that bypasses the L1 cache fills 16 bytes");
    std::memset(shared::write(to, 16, w.firstThread + i), poison, 16);
    w.copies.start(i, {to, reach<Space::global, false>(w, w.bits(in.operands[1], i) + in.offsets[1], 16, i), bytes});
  }
}

void awaitCopies(Warp& w, const Instruction& in, Lanes active) {
  w.copies.wait(active, w.bits(in.operands[0], 0), [&](unsigned lane, const Copy& copy) {
    std::memcpy(std::memset(reach<Space::shared, true>(w, copy.to, 16, lane), 0, 16), copy.from, copy.bytes);
  });
}

void requireWholeWarp(const Warp& w, const Instruction& in) {
  EACH_LANE(i) {
    if (w.lanes != allLanes || w.get<Lanes>(in.operands.back(), i) != allLanes) trap("the stand-in has this only for whole warps");
  }
}

void shuffle(Warp& w, const Instruction& in, Lanes) {
  requireWholeWarp(w, in);
  uint32_t values[warpLanes];
  EACH_LANE(i) {
    if (w.get<uint32_t>(in.operands[4], i) != warpLanes - 1) trap("the stand-in does not cut a warp into segments");
    values[i] = w.get<uint32_t>(in.operands[2], w.launch->brokenShuffles ? i : (i ^ w.get<uint32_t>(in.operands[3], i)) % warpLanes);
  }
  w.set(in.operands[0], values, allLanes);
  broadcast(w, in.operands[1], ~0u);
}

template <bool least>
void extreme(Warp& w, const Instruction& in, Lanes) {
  requireWholeWarp(w, in);
  const uint32_t* values = w.row<uint32_t>(in.operands[1]);
  const auto [low, high] = std::minmax_element(values, values + warpLanes);
  broadcast(w, in.operands[0], least ? *low : *high);
}

}  // namespace

void addTransfers(Opcodes& t) {
  addSpace<Space::global>(t, ".global"), addSpace<Space::shared>(t, ".shared"), addSpace<Space::local>(t, ".local"), addSpace<Space::param>(t, ".param");
  addSpace<Space::global>(t, "");  // no instruction here makes a generic address of another space
  t.insert({{"cp.async.cg.shared.global", {startCopy, "**n"}},
            {"cp.async.cg.shared.global", {startCopy, "**nn"}},
            {"cp.async.commit_group", {[](Warp& w, const Instruction&, Lanes active) { w.copies.commit(active); }, ""}},
            {"cp.async.wait_group", {awaitCopies, "n"}},
            {"shfl.sync.bfly.b32", {shuffle, "nnnnnn", Flow::wholeWarp}},
            {"vote.sync.any.pred", {extreme<false>, "nnn", Flow::wholeWarp}},
            {"redux.sync.max.u32", {extreme<false>, "nnn", Flow::wholeWarp}},
            {"redux.sync.min.u32", {extreme<true>, "nnn", Flow::wholeWarp}}});
}

}  // namespace standin::ptx
