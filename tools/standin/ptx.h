// Reads PTX, and interprets it a warp at a time. It knows the instructions
// of the built-in kernels, and refuses a module that has any other.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace standin::ptx {

constexpr unsigned warpLanes = 32, maxThreads = 1024;
// Where a block's shared memory starts. As on Hopper, what is below belongs to the system.
constexpr uint32_t sharedStart = 1024;

// A set of lanes, with a bit for each.
using Lanes = uint32_t;

// A warp's registers and constants are rows in its frame, of 32 bits a lane or, if wide, of 64.
// A constant has a row of each kind.
struct Operand {
  uint32_t narrowAt, wideAt;
  bool wide;
};

struct Warp;
struct Instruction;
using Step = void (*)(Warp&, const Instruction&, Lanes);

enum class Flow : uint8_t { plain, branch, exit, wholeWarp, barrier };

struct Opcode {
  Step step;
  // operands has a letter for each: n for 32 bits or fewer, w for 64, and * for either.
  std::string operands;
  Flow flow = Flow::plain;
};

struct Instruction {
  Step step;
  Flow flow;
  bool guarded, negated;
  Operand guard;
  // A vector counts as its elements. An address is a register or a constant, and an offset in offsets.
  std::vector<Operand> operands;
  int64_t offsets[2];
  unsigned target, line;
};

struct Param {
  size_t offset, size;
};

struct Entry {
  std::vector<Param> params;
  size_t paramBytes = 0, sharedBytes = 0, localBytes = 0;
  unsigned threads = 0;  // from .maxntid
  std::vector<Instruction> code;
  // frame is how each warp's starts. It holds the constants, and first the rows of specials.
  std::vector<char> frame;
  std::vector<std::vector<char>> frames;
};

inline const char* const specials[] = {"%tid.x",  "%tid.y",  "%tid.z",  "%ctaid.x",  "%ctaid.y",  "%ctaid.z",
                                       "%ntid.x", "%ntid.y", "%ntid.z", "%nctaid.x", "%nctaid.y", "%nctaid.z"};

struct Module {
  int version;  // 80 for ISA 8.0
  std::string target;
  std::map<std::string, Entry> entries;
};

// Throws std::runtime_error, worded as a compiler's log.
Module parse(const std::string& text);

struct Launch {
  Entry* entry;
  unsigned grid[3], block[3], dynamicSharedBytes;
  std::string params;
  // These make the device compute wrongly: a shuffle returns the lane's own value, or tensor cores take BF16 for F16.
  bool brokenShuffles, wrongHalves;
};

// Runs a grid, and returns nothing or the line at which it faulted and why.
std::string run(const Launch& launch);

}  // namespace standin::ptx
