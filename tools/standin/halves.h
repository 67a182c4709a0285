// Conversions between floats and the bits of F16 or BF16.
#pragma once

#include <immintrin.h>

#include <bit>
#include <cstdint>

namespace standin {

inline uint32_t narrow(float x, bool bf16) {
  const auto bits = std::bit_cast<uint32_t>(x);
  if (x != x) return 0x7fff;
  return bf16 ? (bits + 0x7fff + (bits >> 16 & 1)) >> 16 : _cvtss_sh(x, _MM_FROUND_TO_NEAREST_INT);
}

inline float widen(uint32_t bits, bool bf16) {
  return bf16 ? std::bit_cast<float>(bits << 16) : _cvtsh_ss(bits);
}

}  // namespace standin
