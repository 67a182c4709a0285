// The instructions for tensor cores. They are written from the PTX manual's tables of which
// lane holds which element, and know nothing of how the kernels lay their tiles out.
#include "halves.h"
#include "warp.h"

namespace standin::ptx {
namespace {

// ldmatrix.m8n8.x4.b16. Rows of one matrix that share a bank are a fault.
template <bool transposed>
void loadMatrices(Warp& w, const Instruction& in, Lanes) {
  uint16_t rows[warpLanes][8];
  unsigned banks = 0;
  EACH_LANE(i) {
    const uint32_t address = w.bits(in.operands[4], i) + in.offsets[0];
    std::memcpy(rows[i], shared::read(address, 16, shared::everyone), 16);
    banks |= 1u << (i / 8 * 8 + address / 16 % 8);
  }
  if (banks != allLanes) trap("two rows of a matrix share a bank of shared memory");
  for (unsigned matrix = 0; matrix < 4; matrix++) {
    EACH_LANE(i) {
      const auto at = [&](unsigned j) -> uint32_t { return transposed ? rows[8 * matrix + j][i / 4] : rows[8 * matrix + i / 4][j]; };
      w.row<uint32_t>(in.operands[matrix])[i] = at(i % 4 * 2) | at(i % 4 * 2 + 1) << 16;
    }
  }
}

// place says where a column of b is kept: the even ones come first.
unsigned place(unsigned column) { return column % 2 * 4 + column / 2; }

// Adds the product of a and b to the 16 by 8 sums in four registers, rounding toward zero.
void multiplyAdd(Warp& w, const Operand* to, const Operand* sums, const double (&a)[16][16], const double (&b)[16][8]) {
  // A row of sums is in four lanes of two registers, a column in each in turn.
  for (unsigned row = 0; row < 16; row++) {
    for (unsigned next = 0; next < 2; next++) {
      const unsigned n = row / 8 * 2 + next, lane = row % 8 * 4;
      __m256d exact = _mm256_cvtps_pd(_mm_loadu_ps(reinterpret_cast<float*>(w.row<float>(sums[n]) + lane)));
      for (unsigned k = 0; k < 16; k++) exact += a[row][k] * _mm256_loadu_pd(&b[k][4 * next]);
      const auto floatBits = _mm256_castsi256_pd(_mm256_set1_epi64x(-(int64_t{1} << 29)));
      _mm_storeu_ps(reinterpret_cast<float*>(w.row<float>(to[n]) + lane), _mm256_cvtpd_ps(_mm256_and_pd(exact, floatBits)));
    }
  }
}

// mma.m16n8k16.row.col.f32
template <bool bf16>
void multiplyRegisters(Warp& w, const Instruction& in, Lanes) {
  double a[16][16], b[16][8];
  const auto element = [&](unsigned first, unsigned j, unsigned lane) {
    return widen(w.get<uint32_t>(in.operands[first + j / 2], lane) >> j % 2 * 16, bf16 && !w.launch->wrongHalves);
  };
  EACH_LANE(i) {
    const unsigned group = i / 4, pair = i % 4 * 2;
    for (unsigned j = 0; j < 8; j++) a[group + j / 2 % 2 * 8][pair + j % 2 + j / 4 * 8] = element(4, j, i);
    for (unsigned j = 0; j < 4; j++) b[pair + j % 2 + j / 2 * 8][place(group)] = element(8, j, i);
  }
  multiplyAdd(w, &in.operands[0], &in.operands[10], a, b);
}

// Visits the 16 terms of eight lines of one of a product's matrices, from a line on.
template <class Visit>
void readLines(const Product& p, unsigned matrix, unsigned first, Visit visit) {
  const auto field = [&](int bit) { return uint32_t(p.descriptors[matrix] >> bit & 0x3fff) << 4; };
  const uint32_t start = field(0), leading = field(16), stride = field(32);
  const bool transposed = p.transposed[matrix];
  if (p.descriptors[matrix] >> 46 != 1 << 16) trap("the stand-in has only the 128-byte swizzle, with no base offset");
  for (unsigned i = 0; i < 16; i++) {
    const uint32_t at = start + i % 8 * 128 + (transposed ? first % 64 * 2 + first / 64 * leading + i / 8 * stride : first / 8 * stride + i / 8 * 16);
    const auto* pack = reinterpret_cast<const uint16_t*>(shared::read(at ^ (at >> 7 & 7) << 4, 16, shared::everyone, p.epoch));
    for (unsigned j = 0; j < 8; j++) transposed ? visit(j, i, pack[j]) : visit(i % 8, i / 8 * 8 + j, pack[j]);
  }
}

// Reads a warp's share of a product, and calls multiply for each eight of its columns.
template <class Multiply>
void readProduct(const Warp& w, const Product& p, bool bf16, Multiply multiply) {
  double a[16][16], b[16][8];
  for (unsigned lower : {0, 8}) {
    readLines(p, 0, w.firstThread / warpLanes % 4 * 16 + lower, [&](unsigned line, unsigned k, uint16_t x) { a[lower + line][k] = widen(x, bf16); });
  }
  for (unsigned first = 0; first < 256; first += 8) {
    readLines(p, 1, first, [&](unsigned line, unsigned k, uint16_t x) { b[k][place(line)] = widen(x, bf16); });
    multiply(first / 8, a, b);
  }
}

// wgmma.mma_async.m64n256k16.f32. Its wait reads the matrices again, so that a write to them meanwhile is a race.
template <bool bf16>
void multiplyShared(Warp& w, const Instruction& in, Lanes) {
  if (w.wroteSinceFence || !w.registersFenced) trap("a product of warpgroups lacks a fence");
  const auto given = [&](unsigned i) { return w.bits(in.operands[128 + i], 0); };
  if (given(2) != 1 || given(3) != 1 || given(4) != 1) trap("the stand-in does not scale a product");
  const Product p = {{given(0), given(1)}, {given(5) != 0, given(6) != 0}, shared::epoch};
  readProduct(w, p, bf16 && !w.launch->wrongHalves, [&](unsigned i, const auto& a, const auto& b) { multiplyAdd(w, &in.operands[4 * i], &in.operands[4 * i], a, b); });
  w.products.start(0, p);
}

void awaitProducts(Warp& w, const Instruction& in, Lanes) {
  w.products.wait(1, w.bits(in.operands[0], 0), [&](unsigned, const Product& p) { readProduct(w, p, true, [](auto&&...) {}); });
}

}  // namespace

void addTensorCores(Opcodes& t) {
  const auto add = [&](const std::string& name, Step step, const std::string& operands) { t.insert({name, {step, operands, Flow::wholeWarp}}); };
  const std::string mma = "mma.sync.aligned.m16n8k16.row.col.f32", wgmma = "wgmma.mma_async.sync.aligned.m64n256k16.f32";
  add("ldmatrix.sync.aligned.m8n8.x4.shared.b16", loadMatrices<false>, "nnnn*");
  add("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16", loadMatrices<true>, "nnnn*");
  add(mma + ".f16.f16.f32", multiplyRegisters<false>, std::string(14, 'n'));
  add(mma + ".bf16.bf16.f32", multiplyRegisters<true>, std::string(14, 'n'));
  add(wgmma + ".f16.f16", multiplyShared<false>, std::string(128, 'n') + "wwnnnnn");
  add(wgmma + ".bf16.bf16", multiplyShared<true>, std::string(128, 'n') + "wwnnnnn");
  add("wgmma.fence.sync.aligned", [](Warp& w, const Instruction&, Lanes) { w.registersFenced = true; }, "");
  add("wgmma.commit_group.sync.aligned", [](Warp& w, const Instruction&, Lanes) { w.products.commit(1); }, "");
  add("wgmma.wait_group.sync.aligned", awaitProducts, "n");
  add("fence.proxy.async.shared::cta", [](Warp& w, const Instruction&, Lanes) { w.wroteSinceFence = false; }, "");
}

}  // namespace standin::ptx
