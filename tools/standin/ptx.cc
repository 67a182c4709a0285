// The parser.
#include "ptx.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <unordered_map>

#include "frame.h"
#include "warp.h"

namespace standin::ptx {
namespace {

class Scanner {
 public:
  explicit Scanner(const std::string& text) : text(text) { take(); }

  std::string next;
  unsigned line = 1;

  [[noreturn]] void fail(const std::string& what) {
    throw std::runtime_error("ptxas application ptx input, line " + std::to_string(line) + "; error   : " + what);
  }

  std::string take() {
    for (; at < text.size() && (std::isspace(text[at]) || text.compare(at, 2, "//") == 0); at++) {
      if (text[at] == '/') at = std::min(text.find('\n', at), text.size() - 1);
      line += text[at] == '\n';
    }
    const size_t start = at;
    while (at < text.size() && inWord(at)) at++;
    if (at == start && at < text.size()) at++;
    return std::exchange(next, text.substr(start, at - start));
  }

  bool accept(std::string_view token) {
    if (next.empty()) fail("Unexpected end of input");
    return next == token && (take(), true);
  }

  void expect(const std::string& token) {
    if (!accept(token)) fail("Parsing error near '" + next + "': expected " + token);
  }

  size_t number() { return std::strtoull(take().c_str(), nullptr, 0); }

 private:
  const std::string& text;
  size_t at = 0;

  bool inWord(size_t i) {
    if (text[i] == ':') return text[i + 1] == ':' || (i > 0 && text[i - 1] == ':');
    return std::isalnum(text[i]) || std::string_view("_.%$-").find(text[i]) != std::string_view::npos;
  }
};

class Parser : Scanner {
 public:
  using Scanner::Scanner;

  Module module() {
    Module m;
    expect(".version");
    m.version = std::lround(10 * std::atof(take().c_str()));
    expect(".target");
    m.target = take();
    while (!next.empty()) {
      const std::string word = take();
      if (word == ".shared") variable(sharedBytes, sharedStart);
      if (word == ".entry") entry(m.entries[take()]);
    }
    return m;
  }

 private:
  std::unordered_map<std::string, uint64_t> symbols;
  std::unordered_map<std::string, unsigned> labels;
  std::vector<std::pair<unsigned, std::string>> branches;
  size_t sharedBytes = 0;

  // Places a variable after the bytes of its space that are in use.
  Param variable(size_t& used, size_t start) {
    const size_t asked = accept(".align") ? number() : 1, size = std::atoi(take().substr(1).erase(0, 1).c_str()) / 8;
    if (size == 0) fail("Unknown type");
    const size_t align = std::max(asked, size);
    Param placed = {(used + align - 1) / align * align, size};
    symbols[take()] = start + placed.offset;
    if (accept("[")) {
      placed.size *= next == "]" ? 0 : number();
      expect("]");
    }
    used = placed.offset + placed.size;
    return placed;
  }

  void entry(Entry& e) {
    for (bool more = accept("("); more && !accept(")"); accept(",")) {
      expect(".param");
      e.params.push_back(variable(e.paramBytes, 0));
    }
    while (!accept("{")) {
      if (take() == ".maxntid") e.threads = number();
    }
    e.sharedBytes = sharedBytes;
    Frame frame(e);
    for (int depth = 1; depth > 0;) {
      if (accept("{")) depth++;
      else if (accept("}")) depth--;
      else statement(e, frame);
    }
    e.code.push_back({}), e.code.back().flow = Flow::exit;
    for (const auto& [from, label] : std::exchange(branches, {})) {
      if (!labels.count(label)) fail("Unknown label '" + label + "'");
      e.code[from].target = labels[label];
    }
    frame.place();
  }

  void statement(Entry& e, Frame& frame) {
    if (accept(".reg")) {
      const bool wide = take().ends_with("64");
      while (next != ";" && !next.empty()) frame.declaredWide[take()] = wide;
    } else if (accept(".shared")) {
      variable(e.sharedBytes, sharedStart);
    } else if (accept(".local")) {
      variable(e.localBytes, 0);
    } else if (accept(".pragma")) {
      while (next != ";" && !next.empty()) take();
    } else {
      return instruction(e, frame);
    }
    expect(";");
  }

  void instruction(Entry& e, Frame& frame) {
    Instruction in = {};
    in.line = line;
    if ((in.guarded = accept("@"))) {
      in.negated = accept("!");
      in.guard = operand(frame, false);
    }
    const std::string word = take();
    if (accept(":")) {
      labels[word] = e.code.size();
      frame.run++;
      return;
    }
    const auto [first, last] = opcodes().equal_range(word);
    if (first == last) fail("Not an instruction that the stand-in knows: '" + word + "'");
    std::string widths;
    if (first->second.flow == Flow::branch) branches.push_back({e.code.size(), take()});
    else widths = operands(in, frame);
    const auto fits = [&](const auto& known) {
      return std::ranges::equal(known.second.operands, widths, [](char a, char b) { return a == '*' || b == '*' || a == b; });
    };
    const auto found = std::find_if(first, last, fits);
    if (found == last) fail("The stand-in does not know '" + word + "' with operands " + widths);
    expect(";");
    in.step = found->second.step, in.flow = found->second.flow;
    e.code.push_back(in);
  }

  // Reads an instruction's operands, and returns their widths. The first is its result, unless it is an address.
  std::string operands(Instruction& in, Frame& frame) {
    std::string widths;
    bool sets = !in.guarded, inVector = false;
    for (int addresses = 0; next != ";";) {
      inVector |= accept("{");
      const bool isAddress = accept("[");
      in.operands.push_back(operand(frame, sets && !isAddress));
      const Operand& o = in.operands.back();
      widths += isAddress || !Frame::isRegister(o) ? '*' : o.wide ? 'w' : 'n';
      if (isAddress) {
        if (addresses == 2) fail("Too many addresses");
        in.offsets[addresses++] = accept("+") ? number() : 0;
        expect("]");
      }
      inVector &= !accept("}");
      if (!accept("|") && accept(",")) sets &= inVector;
    }
    return widths;
  }

  Operand operand(Frame& frame, bool sets) {
    const std::string word = take();
    if (symbols.count(word)) return frame.constant(symbols[word]);
    if (word.starts_with("0f") || word.starts_with("0F")) return frame.constant(std::strtoull(&word[2], nullptr, 16));
    if (std::isdigit(word[0]) || word[0] == '-') return frame.constant(std::strtoull(word.c_str(), nullptr, 0));
    Operand o;
    if (!frame.use(word, sets, &o)) fail("Unknown symbol '" + word + "'");
    return o;
  }
};

}  // namespace

Module parse(const std::string& text) { return Parser(text).module(); }

}  // namespace standin::ptx
