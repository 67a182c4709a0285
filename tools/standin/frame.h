// Lays out a frame. The compiler names a new register for each value, so those that
// are needed only within one run of instructions share rows, and the frame fits the cache.
#pragma once

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "memory.h"
#include "ptx.h"

namespace standin::ptx {

class Frame {
 public:
  explicit Frame(Entry& entry) : entry(entry) {
    for (const char* name : specials) {
      registers.push_back({false, false, 0, 0, 0, addRow<uint32_t>(0)});
      names[name] = registers.size() - 1;
    }
  }

  std::unordered_map<std::string, bool> declaredWide;
  // run counts the labels so far. Control enters a run only at its start.
  unsigned run = 0;

  static bool isRegister(const Operand& o) { return o.wideAt == unplaced; }

  Operand constant(uint64_t bits) {
    if (!constants.count(bits)) constants[bits] = {addRow<uint32_t>(bits), addRow<uint64_t>(bits), true};
    return constants[bits];
  }

  // Notes a use of a register by the next instruction. Until place, the operand has its number.
  bool use(const std::string& name, bool sets, Operand* operand) {
    const unsigned now = entry.code.size();
    const auto [found, isNew] = names.try_emplace(name, registers.size());
    if (isNew) {
      auto declared = declaredWide.find(name);
      if (declared == declaredWide.end()) declared = declaredWide.find(name.substr(0, name.find_last_not_of("0123456789") + 1));
      if (declared == declaredWide.end()) return false;
      registers.push_back({declared->second, sets, run, now, now, unplaced});
    }
    Register& r = registers[found->second];
    r.brief &= r.run == run && (isNew || r.first != now);
    r.last = now;
    *operand = {found->second, unplaced, r.wide};
    return true;
  }

  void place() {
    std::vector<uint32_t> spare[2];
    for (unsigned now = 0; now < entry.code.size(); now++) {
      Instruction& in = entry.code[now];
      std::vector<Register*> ending;
      const auto resolve = [&](Operand& o) {
        if (!isRegister(o)) return;
        Register& r = registers[o.narrowAt];
        if (r.at == unplaced && r.brief && !spare[r.wide].empty()) {
          r.at = spare[r.wide].back();
          spare[r.wide].pop_back();
        } else if (r.at == unplaced) {
          r.at = r.wide ? addRow<uint64_t>(poison) : addRow<uint32_t>(poison);
        }
        if (r.last == now && std::exchange(r.brief, false)) ending.push_back(&r);
        o.narrowAt = o.wideAt = r.at;
      };
      std::for_each(in.operands.begin(), in.operands.end(), resolve);
      resolve(in.guard);
      for (const Register* r : ending) spare[r->wide].push_back(r->at);
    }
  }

 private:
  static constexpr uint32_t unplaced = ~0u;

  struct Register {
    bool wide, brief;
    unsigned run, first, last;
    uint32_t at;
  };

  Entry& entry;
  std::vector<Register> registers;
  std::unordered_map<std::string, uint32_t> names;
  std::unordered_map<uint64_t, Operand> constants;

  template <class T>
  uint32_t addRow(T value) {
    const size_t at = entry.frame.size();
    entry.frame.resize(at + sizeof(T) * warpLanes);
    std::fill_n(reinterpret_cast<T*>(&entry.frame[at]), warpLanes, value);
    return at;
  }
};

}  // namespace standin::ptx
