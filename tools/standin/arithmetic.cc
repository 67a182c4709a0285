// The instructions that work lane by lane. A predicate is all ones or all zeros.
#include <cmath>
#include <limits>
#include <utility>

#include "halves.h"
#include "warp.h"

namespace standin::ptx {
namespace {

using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;

template <class R>
Cell<R> cellOf(R x) {
  if constexpr (std::is_same_v<R, float>) return x != x ? 0x7fffffff : std::bit_cast<u32>(x);  // a GPU has one NaN
  else if constexpr (std::is_same_v<R, bool>) return -u32{x};
  else return x;
}

template <class F, class R, class... A>
Opcode describe(R (F::*)(A...) const) {
  const Step step = [](Warp& w, const Instruction& in, Lanes active) {
    Cell<R> results[warpLanes];
    [&]<size_t... n>(std::index_sequence<n...>) { EACH_LANE(i) results[i] = cellOf(F{}(w.get<A>(in.operands[1 + n], i)...)); }
    (std::index_sequence_for<A...>{});
    w.set(in.operands[0], results, active);
  };
  return {step, {sizeof(R) == 8 ? 'w' : 'n', (sizeof(A) == 8 ? 'w' : 'n')...}};
}

// Adds an instruction under each of some endings. f runs in idle lanes too, on whatever they hold.
template <class F>
void add(Opcodes& table, const std::string& name, std::initializer_list<std::string> endings, F) {
  for (const std::string& ending : endings) table.insert({name + ending, describe<F>(&F::operator())});
}

// Adds the instructions that are the same for signed and unsigned integers.
template <class U>
void addBits(Opcodes& t) {
  const std::string n = std::to_string(8 * sizeof(U));
  const std::initializer_list<std::string> any = {".b" + n, ".u" + n, ".s" + n, sizeof(U) == 4 ? ".pred" : ".b" + n};
  add(t, "mov", any, [](U a) { return a; });
  add(t, "selp", any, [](U a, U b, u32 p) { return p & 1 ? a : b; });
  add(t, "not", any, [](U a) -> U { return ~a; });
  add(t, "and", any, [](U a, U b) -> U { return a & b; });
  add(t, "or", any, [](U a, U b) -> U { return a | b; });
  add(t, "xor", any, [](U a, U b) -> U { return a ^ b; });
  add(t, "neg", any, [](U a) -> U { return -a; });
  add(t, "add", any, [](U a, U b) -> U { return a + b; });
  add(t, "sub", any, [](U a, U b) -> U { return a - b; });
  add(t, "mul.lo", any, [](U a, U b) -> U { return Cell<U>{a} * b; });
  add(t, "mad.lo", any, [](U a, U b, U c) -> U { return Cell<U>{a} * b + c; });
  add(t, "setp.eq", any, [](U a, U b) { return a == b; });
  add(t, "setp.ne", any, [](U a, U b) { return a != b; });
  add(t, "shl", any, [](U a, u32 by) -> U { return by < 8 * sizeof(U) ? a << by : 0; });
  add(t, "shr", {".b" + n, ".u" + n}, [](U a, u32 by) -> U { return by < 8 * sizeof(U) ? a >> by : 0; });
  add(t, "bfi", any, [](U field, U into, u32 at, u32 length) -> U {
    constexpr u32 bits = 8 * sizeof(U);
    if ((at &= 255) >= bits) return into;
    const U mask = ((length & 255) >= bits ? ~U{0} : (U{1} << (length & 255)) - 1) << at;
    return (into & ~mask) | (field << at & mask);
  });
  using S = std::make_signed_t<U>;
  add(t, "shr.s", {n}, [](S a, u32 by) -> S { return a >> std::min<u32>(by, 8 * sizeof(U) - 1); });
  add(t, "abs.s", {n}, [](S a) -> U { return a < 0 ? -U(a) : a; });
}

template <class T>
void addOrdered(Opcodes& t, const std::string& type) {
  add(t, "setp.lt", {type}, [](T a, T b) { return a < b; });
  add(t, "setp.le", {type}, [](T a, T b) { return a <= b; });
  add(t, "setp.gt", {type}, [](T a, T b) { return a > b; });
  add(t, "setp.ge", {type}, [](T a, T b) { return a >= b; });
  add(t, "min", {type}, [](T a, T b) { return a < b || b != b ? a : b; });
  add(t, "max", {type}, [](T a, T b) { return a > b || b != b ? a : b; });
}

template <class T>
void addInteger(Opcodes& t, const std::string& type) {
  using U = std::make_unsigned_t<T>;
  addOrdered<T>(t, type);
  add(t, "div", {type}, [](T a, T b) -> T { return b == 0 ? ~U{0} : std::cmp_equal(b, -1) ? -U(a) : a / b; });
  add(t, "rem", {type}, [](T a, T b) -> T { return b == 0 ? ~U{0} : std::cmp_equal(b, -1) ? 0 : a % b; });
  add(t, "cvt", {".u16" + type, ".s16" + type}, [](T a) { return u16(a); });
  add(t, "cvt", {".u32" + type, ".s32" + type}, [](T a) { return u32(a); });
  add(t, "cvt", {".u64" + type, ".s64" + type}, [](T a) { return u64(a); });
  add(t, "cvt.rn.f32", {type}, [](T a) { return float(a); });
  add(t, "cvt.rzi", {type + ".f32"}, [](float a) -> T {
    using limits = std::numeric_limits<T>;
    if (a != a) return sizeof(T) == 8 ? T(u64{1} << 63) : 0;
    return a <= float(limits::min()) ? limits::min() : a >= float(limits::max()) ? limits::max() : T(a);
  });
}

float flushed(float x) { return std::fabs(x) < std::numeric_limits<float>::min() ? 0.0f * x : x; }

// Returns a float that is nearly so many ulp from a result that is not a power of two, to the side that its last bit chooses.
float approximately(double exact, u32 ulp) {
  const float nearest = exact;
  const auto bits = std::bit_cast<u32>(nearest);
  if (!std::isnormal(nearest) || bits << 9 == 0) return nearest;
  const u32 nearerZero = bits - (std::fabs(nearest) > std::fabs(exact));
  return nearest == exact ? nearest : std::bit_cast<float>(bits & 1 ? nearerZero + ulp : nearerZero + 1 - ulp);
}

void addFloat(Opcodes& t) {
  const std::initializer_list<std::string> f32 = {".f32", ".rn.f32"};
  addOrdered<float>(t, ".f32");
  add(t, "mov", f32, [](u32 a) { return a; });
  add(t, "selp", f32, [](u32 a, u32 b, u32 p) { return p & 1 ? a : b; });
  add(t, "neg", f32, [](float a) { return -a; });
  add(t, "abs", f32, [](float a) { return std::fabs(a); });
  add(t, "add", f32, [](float a, float b) { return a + b; });
  add(t, "sub", f32, [](float a, float b) { return a - b; });
  add(t, "mul", f32, [](float a, float b) { return a * b; });
  add(t, "div", f32, [](float a, float b) { return a / b; });
  add(t, "fma", f32, [](float a, float b, float c) { return std::fma(a, b, c); });
  add(t, "rcp", f32, [](float a) { return 1 / a; });
  add(t, "sqrt", f32, [](float a) { return std::sqrt(a); });
  add(t, "rcp.approx.ftz", f32, [](float a) { return flushed(approximately(1.0 / flushed(a), 1)); });
  add(t, "ex2.approx", f32, [](float a) { return approximately(std::exp2(double{a}), 2); });
  add(t, "ex2.approx.ftz", f32, [](float a) { return flushed(approximately(std::exp2(double{a}), 2)); });
  add(t, "setp.eq", f32, [](float a, float b) { return a == b; });
  add(t, "setp.neu", f32, [](float a, float b) { return a != b; });
  add(t, "setp.ltu", f32, [](float a, float b) { return !(a >= b); });
  add(t, "setp.leu", f32, [](float a, float b) { return !(a > b); });
  add(t, "setp.gtu", f32, [](float a, float b) { return !(a <= b); });
  add(t, "setp.geu", f32, [](float a, float b) { return !(a < b); });
  add(t, "setp.nan", f32, [](float a, float b) { return std::isunordered(a, b); });
  add(t, "setp.num", f32, [](float a, float b) { return !std::isunordered(a, b); });
  add(t, "cvt.rmi.f32", f32, [](float a) { return std::floor(a); });
  add(t, "cvt.rpi.f32", f32, [](float a) { return std::ceil(a); });
  add(t, "cvt.rni.f32", f32, [](float a) { return std::rint(a); });
  add(t, "cvt.rzi.f32", f32, [](float a) { return std::trunc(a); });
}

template <bool bf16>
void addHalves(Opcodes& t, const std::string& type) {
  add(t, "cvt.f32", {type}, [](u32 a) { return widen(a, bf16); });
  add(t, "cvt.rn", {type + ".f32"}, [](float a) { return narrow(a, bf16); });
  add(t, "cvt.rn", {type + "x2.f32"}, [](float high, float low) { return narrow(high, bf16) << 16 | narrow(low, bf16); });
}

}  // namespace

void addArithmetic(Opcodes& t) {
  addBits<u16>(t), addBits<u32>(t), addBits<u64>(t);
  addInteger<u16>(t, ".u16"), addInteger<u32>(t, ".u32"), addInteger<u64>(t, ".u64");
  addInteger<int16_t>(t, ".s16"), addInteger<int32_t>(t, ".s32"), addInteger<int64_t>(t, ".s64");
  addFloat(t), addHalves<false>(t, ".f16"), addHalves<true>(t, ".bf16");
  add(t, "cvt.s16", {".s8"}, [](int8_t a) { return int16_t{a}; });
  add(t, "cvt.s64", {".s32"}, [](u64 a) { return int64_t{int32_t(a)}; });
  add(t, "cvta.to.global", {".u64"}, [](u64 a) { return a; });
  add(t, "mov", {".b32"}, [](u16 low, u16 high) { return u32{high} << 16 | low; });
  add(t, "mul.hi", {".u32"}, [](u32 a, u32 b) { return u32(u64{a} * b >> 32); });
  add(t, "mul.wide", {".u32"}, [](u32 a, u32 b) { return u64{a} * b; });
  add(t, "mad.wide", {".u32"}, [](u32 a, u32 b, u64 c) { return u64{a} * b + c; });
  add(t, "prmt", {".b32"}, [](u32 low, u32 high, u32 choices) {
    u32 result = 0;
    for (unsigned i = 0; i < 4; i++, choices >>= 4) {
      const uint8_t byte = (u64{high} << 32 | low) >> 8 * (choices & 7);
      result |= u32(choices & 8 ? byte >> 7 ? 255 : 0 : byte) << 8 * i;
    }
    return result;
  });
}

}  // namespace standin::ptx
