#include "triage/inspection/shared_variables.h"

#include <algorithm>
#include <map>

#include "base/scanning.h"

namespace tvtriage {
namespace {

struct Layout {
  std::int64_t size;
  std::int64_t alignment;
};

std::int64_t rounded_up(std::int64_t size, std::int64_t unit) {
  return (size + unit - 1) / unit * unit;
}

Amount scalar_size(std::string_view name) {
  static const std::map<std::string_view, std::int64_t> sizes = {
      {"bool", 1},     {"char", 1},    {"int8_t", 1},      {"short", 2},   {"int16_t", 2},
      {"half", 2},     {"bfloat", 2},  {"nv_bfloat16", 2}, {"f16", 2},     {"int", 4},
      {"unsigned", 4}, {"int32_t", 4}, {"float", 4},       {"f32", 4},     {"i32", 4},
      {"u32", 4},      {"long", 8},    {"longlong", 8},    {"int64_t", 8}, {"double", 8}};
  skip(name, "__");
  if (name.starts_with("nv_fp8_")) return 1;
  if (name.starts_with("nv_fp8x2_")) return 2;
  if (name.starts_with("nv_fp8x4_")) return 4;
  if (!sizes.contains(name)) skip(name, "u");
  return sizes.contains(name) ? Amount(sizes.at(name)) : std::nullopt;
}

std::optional<Layout> layout_of(std::string_view type, Language language) {
  if (const Amount size = scalar_size(type)) return Layout{*size, *size};
  const bool is_packed = skip(type, "packed_");
  for (const std::int64_t lanes : {2, 3, 4, 8, 16}) {
    const std::string suffix = std::to_string(lanes);
    const Amount lane = type.ends_with(suffix)
                            ? scalar_size(type.substr(0, type.size() - suffix.size()))
                            : std::nullopt;
    if (!lane) continue;
    if (is_packed || (lanes == 3 && language == Language::kCuda))
      return Layout{lanes * *lane, *lane};
    const std::int64_t size = (lanes == 3 ? 4 : lanes) * *lane;
    return Layout{size, language == Language::kCuda ? std::min<std::int64_t>(size, 16) : size};
  }
  return std::nullopt;
}

// f32, vec4<f32>, atomic<u32>, array<TYPE, 16>
Amount wgsl_size(Tokens type) {
  constexpr std::size_t kMaxTokens = 64;
  if (type.size() == 1) return scalar_size(type[0]);
  if (type.size() < 4 || type.size() > kMaxTokens || type[1] != "<" || type.back() != ">")
    return std::nullopt;
  Tokens inner = type.subspan(2, type.size() - 3);
  Amount count;
  if (type[0] == "atomic") count = 1;
  if (type[0] == "vec2") count = 2;
  if (type[0] == "vec3" || type[0] == "vec4") count = 4;
  if (type[0] == "array" && inner.size() > 2 && inner[inner.size() - 2] == ",") {
    count = constant_product(inner.last(1));
    inner = inner.first(inner.size() - 2);
  }
  const Amount element = count ? wgsl_size(inner) : std::nullopt;
  std::int64_t size = 0;
  if (!element || __builtin_mul_overflow(*element, *count, &size) || size >> 44 != 0)
    return std::nullopt;
  return size;
}

// var<workgroup> name : TYPE. WebGPU counts each in whole units of 16 bytes.
std::vector<SharedVariable> wgsl_variables(Tokens statement) {
  constexpr std::int64_t kUnit = 16;
  if (statement.size() < 7 || statement[0] != "var" || statement[2] != "workgroup") return {};
  const Amount size = wgsl_size(statement.subspan(6));
  return {{statement[4], size ? Amount(rounded_up(*size, kUnit)) : std::nullopt, kUnit}};
}

bool is_word(std::string_view token) { return is_word_character(token.front()); }

// A C declaration, read from left to right.
class Declaration {
 public:
  Declaration(Tokens tokens, Language language) : tokens_(tokens), language_(language) {}

  std::vector<SharedVariable> variables() {
    std::vector<std::string_view> words;
    while (at_ < tokens_.size() && is_word(tokens_[at_])) {
      if (!take_qualifier()) words.push_back(tokens_[at_++]);
    }
    if (!is_shared_ || words.empty()) return {};
    // `__shared__ T* p` puts the pointer itself in shared memory. In the other languages it only
    // points there.
    if (next_is("*") && language_ == Language::kCuda)
      return {{words.back(), std::nullopt, 1, is_extern_}};
    if (next_is("*") || next_is("&")) return {};
    std::string_view name = words.back();
    words.pop_back();
    const std::optional<Layout> element =
        words.empty() ? std::nullopt : layout_of(type_among(words), language_);
    std::vector<SharedVariable> variables;
    for (;; at_ += 2) {
      variables.push_back(take_extents(name, element));
      if (!next_is(",") || at_ + 1 == tokens_.size()) break;
      name = tokens_[at_ + 1];
    }
    if (at_ < tokens_.size()) variables.back().bytes.reset();
    return variables;
  }

 private:
  // In "unsigned short int", the word that gives the size.
  static std::string_view type_among(const std::vector<std::string_view>& words) {
    return words.size() > 1 && words.back() == "int" ? words[words.size() - 2] : words.back();
  }

  bool next_is(std::string_view token) const {
    return at_ < tokens_.size() && tokens_[at_] == token;
  }

  bool take_qualifier() {
    const std::string_view word = tokens_[at_];
    if (word == "alignas" || word == "__align__" || word == "__attribute__") {
      ++at_;
      if (next_is("(")) take_alignment();
      return true;
    }
    const bool is_space =
        (language_ == Language::kCuda && word == "__shared__") ||
        (language_ == Language::kMetal && word == "threadgroup") ||
        (language_ == Language::kOpenCl && (word == "__local" || word == "local"));
    if (!is_space && word != "extern" && word != "volatile" && word != "static" && word != "signed")
      return false;
    is_shared_ = is_shared_ || is_space;
    is_extern_ = is_extern_ || word == "extern";
    ++at_;
    return true;
  }

  void take_alignment() {
    const std::size_t end = closing(tokens_, at_);
    for (; at_ < end; ++at_)
      alignment_ = std::max(alignment_, constant_product(tokens_.subspan(at_, 1)).value_or(1));
    at_ = std::min(end + 1, tokens_.size());
  }

  SharedVariable take_extents(std::string_view name, const std::optional<Layout>& element) {
    Amount bytes = element ? Amount(element->size) : std::nullopt;
    while (next_is("[")) {
      const std::size_t end = closing(tokens_, at_);
      const Amount extent = constant_product(tokens_.subspan(at_ + 1, end - at_ - 1));
      if (!bytes || !extent || __builtin_mul_overflow(*bytes, *extent, &*bytes) ||
          *bytes >> 44 != 0)
        bytes.reset();
      at_ = std::min(end + 1, tokens_.size());
    }
    if (next_is("__attribute__")) take_qualifier();
    // Padding between variables depends on the OpenCL driver, so none is counted.
    if (language_ == Language::kOpenCl) return {name, bytes};
    return {name, bytes, std::max(alignment_, element ? element->alignment : 1), is_extern_};
  }

  Tokens tokens_;
  Language language_;
  std::size_t at_ = 0;
  std::int64_t alignment_ = 1;
  bool is_shared_ = false;
  bool is_extern_ = false;
};

}  // namespace

std::vector<SharedVariable> shared_variables(Tokens statement, Language language) {
  return language == Language::kWgsl ? wgsl_variables(statement)
                                     : Declaration(statement, language).variables();
}

Amount bytes_together(const std::vector<SharedVariable>& variables) {
  std::int64_t end = 0;
  for (const SharedVariable& variable : variables) {
    if (variable.is_dynamic) continue;
    if (!variable.bytes || end >> 52 != 0) return std::nullopt;
    end = rounded_up(end, variable.alignment) + *variable.bytes;
  }
  return end;
}

}  // namespace tvtriage
